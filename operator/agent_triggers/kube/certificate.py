"""The installation's one TLS certificate, made by whichever replica starts first.

Pods pin it to reach the gateway, and the gateway and the archive each show it to the other.
"""

import base64
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import NameOID

from agent_triggers.api import kinds
from agent_triggers.api.config import Config
from agent_triggers.api.names import PRODUCT
from agent_triggers.kube import clock
from agent_triggers.kube.api import Kube
from agent_triggers.kube.errors import ConflictError

SECRET = f"{PRODUCT}-tls"
LIFETIME = timedelta(days=3650)


def self_signed(hosts: list[str]) -> dict[str, bytes]:
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, PRODUCT)])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(clock.now() - timedelta(days=1))
        .not_valid_after(clock.now() + LIFETIME)
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(host) for host in hosts]), False)
        .sign(key, hashes.SHA256())
    )
    pem, pkcs8 = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    return {
        "tls.crt": certificate.public_bytes(pem),
        "tls.key": key.private_bytes(pem, pkcs8, serialization.NoEncryption()),
    }


async def ensure_certificate(kube: Kube, config: Config, folder: Path) -> None:
    """Put tls.crt and tls.key in the folder."""
    while not (secret := await kube.get(kinds.SECRET, config.namespace, SECRET)):
        files = self_signed([config.gateway_host, config.archive_host])
        manifest = kinds.SECRET.manifest(
            {"name": SECRET, "namespace": config.namespace},
            type="kubernetes.io/tls",
            data={name: base64.b64encode(content).decode() for name, content in files.items()},
        )
        with suppress(ConflictError):
            await kube.create(kinds.SECRET, manifest)
    for name in ("tls.crt", "tls.key"):
        (folder / name).write_bytes(base64.b64decode(secret["data"][name]))
