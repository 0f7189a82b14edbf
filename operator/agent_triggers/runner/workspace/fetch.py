"""The first step: update the mirror. It alone holds the git credential, and it alone can write to
the mirror, so nothing that it reads can have come from an agent."""

import tempfile
from pathlib import Path
from urllib.parse import urlsplit

from agent_triggers.api.protocol import GIT_SECRET_DIR, Checkout
from agent_triggers.policy.redaction import Redactor
from agent_triggers.runner.workspace.git import (
    GitError,
    git,
    locked,
    mirror_in,
    remove_stale_locks,
    run_step,
)

_HELPER = '!f() { printf \'username=%s\\npassword=%s\\n\' "$GIT_LOGIN" "$GIT_TOKEN"; }; f'


def credentials(url: str, secret: Path) -> dict[str, str]:
    """The variables that let git sign in, and never an argument, which `ps` would show."""

    def read(key: str) -> str:
        path = secret / key
        return path.read_text(encoding="utf-8-sig").strip() if path.exists() else ""

    variables = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "60"}
    if read("ca.crt"):
        variables["GIT_SSL_CAINFO"] = str(secret / "ca.crt")
    if token := read("password") or read("token"):
        address = urlsplit(url)
        variables |= {
            "GIT_LOGIN": read("username") or "x-access-token",
            "GIT_TOKEN": token,
            # For this host alone, so that a redirect gets nothing.
            "GIT_CONFIG_COUNT": "1",
            "GIT_CONFIG_KEY_0": f"credential.{address.scheme or 'https'}://{address.netloc}.helper",
            "GIT_CONFIG_VALUE_0": _HELPER,
        }
    if read("ssh-privatekey"):
        # Copied, because ssh wants a key that others cannot read, with Unix line ends to the last.
        folder = Path(tempfile.mkdtemp())
        for key in ("ssh-privatekey", "known_hosts"):
            (folder / key).touch(0o600)
            (folder / key).write_text(read(key) + "\n")
        variables["GIT_SSH_COMMAND"] = (
            f"ssh -F /dev/null -i {folder}/ssh-privatekey -o IdentitiesOnly=yes -o BatchMode=yes"
            f" -o StrictHostKeyChecking=yes -o UserKnownHostsFile={folder}/known_hosts"
            " -o ConnectTimeout=30 -o ServerAliveInterval=20"
        )
    return variables


def fetch(order: Checkout, volume: Path) -> None:
    mirror = mirror_in(volume)
    variables = credentials(order.url, Path(GIT_SECRET_DIR)) | {"GIT_DIR": str(mirror)}
    with locked(mirror.parent):
        remove_stale_locks(mirror)
        git("init", "--quiet", "--bare", "--template=", str(mirror))
        everything = ["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]
        try:
            git("fetch", "--quiet", "--prune", "--", order.url, *everything, **variables)
            if order.base is None:
                head = git("ls-remote", "--symref", "--", order.url, "HEAD", **variables)
                if head.startswith("ref: "):
                    git("symbolic-ref", "HEAD", head.split()[1], **variables)
        except GitError as error:
            raise GitError(Redactor([variables.get("GIT_TOKEN", "")])(str(error))) from None


if __name__ == "__main__":
    run_step(fetch)
