"""Post to the destination that a namespace names for what needs attention."""

import asyncio
import base64
import ipaddress
import socket
from functools import cache

import httpx

from agent_triggers.api import kinds, names
from agent_triggers.api.kinds import Json
from agent_triggers.controllers.context import Context
from agent_triggers.policy.announcements import message_for

_tls = cache(httpx.create_ssl_context)


def secret_name(context: Context, namespace: str) -> str:
    return (context.annotation(namespace, names.ATTENTION_SECRET) or "").strip()


async def post(context: Context, facts: Json) -> str | None:
    """Why it failed, in words that hold neither the address, a credential, nor the answer."""
    name = secret_name(context, facts["namespace"])
    secret = await context.kube.get(kinds.SECRET, facts["namespace"], name) or {}
    try:
        url, form = (
            base64.b64decode(secret.get("data", {}).get(key, "")).decode("utf-8-sig").strip()
            for key in ("url", "format")
        )
        if not url:
            return f"Secret {name!r} does not exist, or has no key 'url'"
        async with asyncio.timeout(10), httpx.AsyncClient(verify=_tls()) as client:
            if await _is_local(httpx.URL(url).host):
                return "the destination is a loopback or link-local address"
            # Streamed, so that an answer of any size is never read.
            async with client.stream(
                "POST", url, json=message_for(facts, url, form.lower())
            ) as answer:
                return (
                    None if answer.is_success else f"the destination answered {answer.status_code}"
                )
    except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
        return f"the destination cannot be reached ({type(error).__name__})"


async def _is_local(host: str) -> bool:
    """The operator's own ports, and a cloud's metadata service, are no destinations."""
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    addresses = [ipaddress.ip_address(each[4][0]) for each in found]
    return any(a.is_loopback or a.is_link_local or a.is_unspecified for a in addresses)
