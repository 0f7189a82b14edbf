"""The run API: how a pod claims its attempt, keeps the claim, and hands in what it did.

Any replica serves it, and it keeps nothing in memory that matters. 503 means "ask again"; any 4xx
is final.
"""

import asyncio
import re
from collections.abc import Callable
from typing import TypeVar

from aiohttp import web

from agent_triggers.api import names
from agent_triggers.api.builtin import Pod
from agent_triggers.api.claim import REPORT, Claim, parse_report, parse_result
from agent_triggers.api.config import Config
from agent_triggers.api.protocol import (
    CLAIM_HEADER,
    LARGEST_STATE,
    LARGEST_TRANSCRIPT,
    Reason,
    encode,
)
from agent_triggers.api.run import Attempt, TriggerRun
from agent_triggers.archive.base import Archive
from agent_triggers.gateway.identity import Caller, Identities
from agent_triggers.gateway.state import load_state, save_state
from agent_triggers.kube import claims, clock
from agent_triggers.kube.api import Kube
from agent_triggers.kube.cache import Cache
from agent_triggers.policy import transcripts
from agent_triggers.policy.attempts import explain_interruption
from agent_triggers.policy.briefing import assignment

T = TypeVar("T")

_NOT_YOURS = "this pod holds no claim on that attempt"


class RunApi:
    def __init__(self, config: Config, kube: Kube, cache: Cache, archive: Archive) -> None:
        self._kube, self._cache, self._archive = kube, cache, archive
        self._lease_seconds = config.runs.lease_seconds
        self._identities = Identities(kube)

    def routes(self) -> list[web.RouteDef]:
        attempt = "/v1/attempts/{job}"
        return [
            web.post(f"{attempt}/claim", self.claim),
            web.post(f"{attempt}/renew", self.renew),
            web.post(f"{attempt}/report", self.report),
            web.post(f"{attempt}/state", self.state),
            web.post(f"{attempt}/result", self.result),
            web.post(f"{attempt}/transcript/{{offset:[0-9]{{1,10}}}}", self.transcript),
        ]

    async def claim(self, request: web.Request) -> web.Response:
        caller = await self._identities.caller(request)
        holder, job = _holder(request, caller), request.match_info["job"]
        pod = await self._pod(caller)
        run, _ = _claimable(await self._cache.runs.fetch(pod.run_key), pod, job)
        now = clock.now()
        moment = clock.micro_time(now)
        lease = {
            "holderIdentity": holder,
            "leaseDurationSeconds": self._lease_seconds,
            "acquireTime": moment,
            "renewTime": moment,
        }
        claim = await self._cache.claims.create_or_fetch(claims.claim_manifest(run, job, lease, {}))
        if not claim.owned_by(run.uid):
            raise web.HTTPServiceUnavailable(text="an earlier run's Lease has yet to be collected")
        if claim.spec.holder_identity != holder or claim.result:
            raise web.HTTPConflict(text="this attempt has already been claimed")
        if claim.spec.renew_time != now:
            await self._renew(claim)  # our own claim, whose first answer was lost
        # Look again: the run may have ended, and its Leases been deleted, since the first look.
        current, state = await asyncio.gather(
            self._cache.runs.fetch(run.key), load_state(self._kube, run)
        )
        run, attempt = _claimable(current, pod, job)
        granted = assignment(run, attempt.number, lease_seconds=self._lease_seconds, state=state)
        return web.json_response(text=encode(granted))

    async def renew(self, request: web.Request) -> web.Response:
        await self._renew(await self._open_claim(request))
        return web.Response()

    async def _renew(self, claim: Claim) -> None:
        change = {"spec": {"renewTime": clock.micro_time(clock.now())}}
        await self._cache.claims.patch(claim, change, if_unchanged=True)

    async def report(self, request: web.Request) -> web.Response:
        claim = await self._open_claim(request)
        report = _parsed(parse_report, await request.read())
        change = {"metadata": {"annotations": {REPORT: encode(report)}}}
        await self._cache.claims.patch(claim, change, if_unchanged=True)
        return web.Response()

    async def state(self, request: web.Request) -> web.Response:
        claim = await self._open_claim(request)
        archive = await request.read()
        if len(archive) > LARGEST_STATE:
            raise web.HTTPRequestEntityTooLarge(LARGEST_STATE, len(archive))
        run = await self._cache.runs.find(claim.run_key)
        if run is None or not claim.owned_by(run.uid):
            raise web.HTTPGone(text="the run is over")
        await save_state(self._kube, run, archive)
        return web.Response()

    async def result(self, request: web.Request) -> web.Response:
        caller, claim = await self._own_claim(request)
        result = _parsed(parse_result, await request.read())
        if claim.result is None:
            if result.reason == Reason.INTERRUPTED:
                pod = await self._cache.pods.fetch((caller.namespace, caller.pod))
                result = explain_interruption(result, pod, await self._cache.jobs.fetch(claim.key))
            await claims.write_result(self._cache.claims, claim, result)
        return web.Response()

    async def transcript(self, request: web.Request) -> web.Response:
        """Needs no open claim: with a slow archive, the last chunks come after the result."""
        pod = await self._pod(await self._identities.caller(request))
        run = await self._cache.runs.find(pod.run_key)
        attempt = _attempt_of(run, pod, request.match_info["job"]) if run else None
        if run is None or attempt is None or not run.spec.transcript_key:
            raise web.HTTPForbidden(text=_NOT_YOURS)
        offset, chunk = int(request.match_info["offset"]), await request.read()
        if offset + len(chunk) > LARGEST_TRANSCRIPT:
            raise web.HTTPRequestEntityTooLarge(LARGEST_TRANSCRIPT, offset + len(chunk))
        folder = transcripts.transcript_folder(*run.key, run.spec.transcript_key)
        await self._archive.put(f"{folder}/{transcripts.chunk_name(attempt.number, offset)}", chunk)
        return web.Response()

    async def _pod(self, caller: Caller) -> Pod:
        pod = await self._cache.pods.find((caller.namespace, caller.pod))
        if pod is None or pod.uid != caller.pod_uid or not pod.run_key[1]:
            raise web.HTTPForbidden(text="this pod belongs to no run")
        return pod

    async def _own_claim(self, request: web.Request) -> tuple[Caller, Claim]:
        caller = await self._identities.caller(request)
        claim = await self._cache.claims.fetch((caller.namespace, request.match_info["job"]))
        if claim is None or claim.spec.holder_identity != _holder(request, caller):
            raise web.HTTPForbidden(text=_NOT_YOURS)
        return caller, claim

    async def _open_claim(self, request: web.Request) -> Claim:
        _, claim = await self._own_claim(request)
        if claim.result:
            raise web.HTTPGone(text="this attempt is over")
        return claim


def _holder(request: web.Request, caller: Caller) -> str:
    """The pod and one process in it, so that a second runner in the same pod is refused too."""
    nonce = request.headers.get(CLAIM_HEADER, "")
    if not re.fullmatch("[0-9a-f]{16,64}", nonce):
        raise web.HTTPBadRequest(text=f"{CLAIM_HEADER} must be 16 to 64 hexadecimal digits")
    return f"{caller.pod_uid}/{nonce}"


def _attempt_of(run: TriggerRun, pod: Pod, job: str) -> Attempt | None:
    return next((a for a in run.status.launched if a.job == job and pod.owned_by(a.job_uid)), None)


def _claimable(run: TriggerRun | None, pod: Pod, job: str) -> tuple[TriggerRun, Attempt]:
    if run is None:
        raise web.HTTPServiceUnavailable(text="the run has not been recorded yet")
    attempt = _attempt_of(run, pod, job)
    if run.status.finished or (attempt and attempt.finished_at):
        raise web.HTTPGone(text="the run or this attempt is over")
    if attempt:
        if names.CANCEL in run.metadata.annotations or pod.metadata.deletion_timestamp:
            raise web.HTTPGone(text="this attempt is being stopped")
        return run, attempt
    if any(each.job == job and each.job_uid for each in run.status.launched):
        raise web.HTTPConflict(text="this attempt belongs to another Job")
    raise web.HTTPServiceUnavailable(text="the attempt has not been recorded yet")


def _parsed(parse: Callable[[bytes], T], body: bytes) -> T:
    try:
        return parse(body)
    except ValueError as error:
        raise web.HTTPBadRequest(text=str(error)) from None
