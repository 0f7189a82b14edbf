"""Kubernetes Events, and the log line for each. They wait behind firings and may be dropped."""

import asyncio
import logging
from contextlib import suppress

from agent_triggers.api import kinds, names
from agent_triggers.api.base import Resource
from agent_triggers.api.kinds import Json
from agent_triggers.kube import clock
from agent_triggers.kube.api import Kube
from agent_triggers.kube.errors import ApiError
from agent_triggers.kube.queues import WorkQueue

log = logging.getLogger(__name__)

_BACKLOG = 5000
_LONGEST_MESSAGE = 1000


class Events:
    def __init__(self, kube: Kube) -> None:
        self._kube = kube
        self._backlog: asyncio.Queue[Json] = asyncio.Queue(_BACKLOG)

    def record(self, about: Resource, reason: str, message: str, *, warning: bool = False) -> None:
        message = message[:_LONGEST_MESSAGE]
        trigger = about.metadata.labels.get(names.TRIGGER)
        subject = {"trigger": trigger, "run": about.name} if trigger else {}
        context = {"namespace": about.namespace, "reason": reason}
        log.info(message, extra=context | (subject or {about.KIND.name.lower(): about.name}))
        moment = f"{clock.now():%Y-%m-%dT%H:%M:%SZ}"
        event = kinds.EVENT.manifest(
            {"generateName": f"{names.shorten(about.name, 50)}-", "namespace": about.namespace},
            involvedObject=about.as_owner() | {"namespace": about.namespace},
            type="Warning" if warning else "Normal",
            reason=reason,
            message=message,
            source={"component": names.PRODUCT},
            firstTimestamp=moment,
            lastTimestamp=moment,
            count=1,
        )
        del event["involvedObject"]["controller"]
        with suppress(asyncio.QueueFull):
            self._backlog.put_nowait(event)

    async def run(self, yields_to: WorkQueue) -> None:
        while True:
            event = await self._backlog.get()
            await yields_to.drained()
            with suppress(ApiError):
                await self._kube.create(kinds.EVENT, event)
