"""Leader election on a Lease. It saves work; firing stays correct with two leaders."""

import asyncio
import logging
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from datetime import datetime
from typing import Any

from agent_triggers.api import kinds
from agent_triggers.api.kinds import Json
from agent_triggers.api.names import PRODUCT
from agent_triggers.kube import clock, metrics
from agent_triggers.kube.api import Kube
from agent_triggers.kube.errors import ApiError, ConflictError

log = logging.getLogger(__name__)

DURATION = 15
RENEW_EVERY = 3
POLL_EVERY = 0.75
# The leader stops this much sooner than the others may start.
MARGIN = 3


class Leadership:
    def __init__(self, kube: Kube, namespace: str, identity: str) -> None:
        self._kube, self._namespace, self._identity = kube, namespace, identity
        self._lease: Json = {}
        # Expiry is timed from when we saw the Lease change, so no two clocks are compared.
        self._seen_at = time.monotonic()
        self._valid_until = 0.0

    def leading(self) -> bool:
        return time.monotonic() < self._valid_until

    @property
    def installed_at(self) -> datetime:
        return datetime.fromisoformat(self._lease["metadata"]["creationTimestamp"])

    async def run(self, lead: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Run `lead` afresh for each term, and cancel it when the term ends."""
        try:
            while True:
                while not await self._try_to_hold():
                    await asyncio.sleep(POLL_EVERY)
                log.info("leading")
                metrics.LEADER.set(1)
                async with asyncio.TaskGroup() as group:
                    term = group.create_task(lead())
                    await self._keep_holding()
                    term.cancel()
                metrics.LEADER.set(0)
                log.warning("no longer leading")
        finally:
            await self._release()

    async def _keep_holding(self) -> None:
        renewed = True
        while True:
            await asyncio.sleep(RENEW_EVERY if renewed else POLL_EVERY)
            term_ends = self._valid_until
            with suppress(TimeoutError):
                async with asyncio.timeout(max(0, term_ends - time.monotonic())):
                    renewed = await self._try_to_hold()
            # Workers stop at a lapse, so even a renewal that comes after one begins a new term.
            if time.monotonic() >= term_ends or not self.leading():
                self._valid_until = 0
                return

    async def _try_to_hold(self) -> bool:
        asked_at = time.monotonic()
        try:
            lease = await self._kube.get(kinds.LEASE, self._namespace, PRODUCT)
            if lease and not self._is_open_to_us(lease):
                self._valid_until = 0
                return False
            self._lease = await self._write(lease)
        except ApiError as error:
            if not isinstance(error, ConflictError):
                log.warning("cannot reach the leader Lease: %s", error)
            return False
        self._valid_until = asked_at + DURATION - MARGIN
        return True

    def _is_open_to_us(self, lease: Json) -> bool:
        if lease["spec"] != self._lease.get("spec"):
            self._lease, self._seen_at = lease, time.monotonic()
        holder = lease["spec"].get("holderIdentity")
        return holder in (None, self._identity) or time.monotonic() - self._seen_at > DURATION

    async def _write(self, lease: Json | None) -> Json:
        moment = clock.micro_time(clock.now())
        old = lease["spec"] if lease else {}
        spec = {
            "holderIdentity": self._identity,
            "leaseDurationSeconds": DURATION,
            "renewTime": moment,
        }
        if old.get("holderIdentity") != self._identity:
            spec |= {"acquireTime": moment, "leaseTransitions": old.get("leaseTransitions", -1) + 1}
        if lease is None:
            metadata = {"name": PRODUCT, "namespace": self._namespace}
            return await self._kube.create(kinds.LEASE, kinds.LEASE.manifest(metadata, spec=spec))
        return await self._patch(lease, spec)

    async def _patch(self, lease: Json, spec: Json) -> Json:
        change = {
            "metadata": {"resourceVersion": lease["metadata"]["resourceVersion"]},
            "spec": spec,
        }
        return await self._kube.patch(kinds.LEASE, self._namespace, PRODUCT, change)

    async def _release(self) -> None:
        self._valid_until = 0
        with suppress(ApiError, TimeoutError):
            async with asyncio.timeout(2):
                lease = await self._kube.get(kinds.LEASE, self._namespace, PRODUCT)
                if lease and lease["spec"].get("holderIdentity") == self._identity:
                    await self._patch(lease, {"holderIdentity": None})
