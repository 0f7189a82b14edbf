"""Which pod is calling, as the API server vouches for it."""

import hashlib
import time
from collections import OrderedDict
from dataclasses import dataclass

from aiohttp import web

from agent_triggers.api import kinds
from agent_triggers.api.protocol import AUDIENCE
from agent_triggers.kube.api import Kube

_TRUST_SECONDS = 30
_EXTRA = "authentication.kubernetes.io"


@dataclass(frozen=True)
class Caller:
    namespace: str
    pod: str
    pod_uid: str


class Identities:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._known: OrderedDict[bytes, tuple[Caller, float]] = OrderedDict()

    async def caller(self, request: web.Request) -> Caller:
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if not token:
            raise web.HTTPUnauthorized(text="a pod's token is needed")
        moment, fingerprint = time.monotonic(), hashlib.sha256(ascii(token).encode()).digest()
        while self._known and next(iter(self._known.values()))[1] < moment:
            self._known.popitem(last=False)
        if known := self._known.get(fingerprint):
            return known[0]
        caller = await self._review(token)
        self._known[fingerprint] = caller, moment + _TRUST_SECONDS
        return caller

    async def _review(self, token: str) -> Caller:
        review = kinds.TOKEN_REVIEW.manifest({}, spec={"token": token, "audiences": [AUDIENCE]})
        status = (await self._kube.create(kinds.TOKEN_REVIEW, review))["status"]
        user = status.get("user", {})
        name, uid = (
            user.get("extra", {}).get(f"{_EXTRA}/{key}") for key in ("pod-name", "pod-uid")
        )
        account = user.get("username", "").split(":")
        vouched = status.get("authenticated") and AUDIENCE in status.get("audiences", [])
        if not (vouched and name and uid and account[:2] == ["system", "serviceaccount"]):
            raise web.HTTPUnauthorized(text="this is not a live pod's token for the run API")
        return Caller(account[2], name[0], uid[0])
