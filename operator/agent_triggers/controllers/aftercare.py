"""Tell people of a finished run: its notify command, and its namespace's destination.

Neither can change how the run ended. Each leaves a record in the run's status.
"""

import asyncio
import base64
import ipaddress
import socket
from dataclasses import replace
from datetime import timedelta
from functools import cache

import httpx

from agent_triggers.api import kinds, names
from agent_triggers.api.agent import AgentSpec
from agent_triggers.api.base import Key
from agent_triggers.api.durations import parse_duration
from agent_triggers.api.environment import EnvVar
from agent_triggers.api.run import Announcement, TriggerRun
from agent_triggers.api.settings import Notify
from agent_triggers.controllers import pods
from agent_triggers.controllers.attempts import Step
from agent_triggers.controllers.context import Context
from agent_triggers.controllers.errands import Errand, Errands
from agent_triggers.kube import clock
from agent_triggers.kube.queues import Handler
from agent_triggers.policy.announcements import announcement

_ANSWERED = ("Succeeded", "Unreported", "Failed")
_KEEP_TRYING = timedelta(hours=1)
_tls = cache(httpx.create_ssl_context)


class Aftercare:
    def __init__(self, context: Context, reconcile_run: Handler) -> None:
        self._context, self._reconcile_run = context, reconcile_run
        self.errands = Errands(context)
        # Outcomes on their way to the run's own reconciler, which writes its status.
        self._announced: dict[Key, tuple[str, Announcement]] = {}
        self._trying: dict[Key, int] = {}

    async def step(self, run: TriggerRun) -> Step | None:
        """The run's next status, or None once there is nothing left to do."""
        status, wake, busy = run.status.model_copy(deep=True), None, False
        if status.needs_attention and not status.announced and self._secret_name(run):
            uid, outcome = self._announced.get(run.key, ("", None))
            status.announced, busy = outcome if uid == run.uid else None, True
            if not status.announced and run.key not in self._trying:
                self._trying[run.key] = 0
                self._context.calls.add(self._announce, run.key)
        settings = run.spec.settings
        if settings and settings.notify and status.phase in _ANSWERED:
            deadline = parse_duration(settings.limits.start_deadline)
            if status.notify is None:
                errand = self._notify_errand(run, settings.notify)
                status.notify, busy = await self.errands.begin(run, errand, deadline), True
            elif not status.notify.finished_at:
                status.notify, wake = await self.errands.follow(run, status.notify, deadline)
                busy = True
        return (status, wake) if busy else None

    def forget(self, key: Key) -> None:
        self._announced.pop(key, None)

    def _notify_errand(self, run: TriggerRun, notify: Notify) -> Errand:
        status, context = run.status, self._context
        launch = replace(
            self.errands.launch_for(run, "Notify"),
            command=[notify.run],
            input=status.summary or status.message or "",
            seconds=int(parse_duration(notify.timeout).total_seconds()),
        )
        facts = {
            "ID": run.spec.trigger_id,
            "NAME": run.spec.trigger_ref.name,
            "RUN": run.name,
            "PHASE": status.phase,
            "NEEDS_ATTENTION": str(status.needs_attention).lower(),
        }
        env = pods.variables((EnvVar(name=k, value=v) for k, v in facts.items()), "TRIGGER_")
        agent = context.references(run.namespace, run.settings)[0]
        spec, small = agent.spec if agent else AgentSpec(), context.config.runs.precheck_resources
        return Errand(launch, env + pods.variables(notify.env), spec, small)

    def _secret_name(self, run: TriggerRun) -> str:
        return (self._context.annotation(run.namespace, names.ATTENTION_SECRET) or "").strip()

    async def _announce(self, key: Key) -> None:
        run = self._context.cache.runs.get(key)
        if run and self._secret_name(run):
            error, now = await self._post(run), clock.now()
            self._trying[key] += 1
            # At least a few tries, however long the operator has been away.
            patience = (run.status.finished_at or now) + _KEEP_TRYING
            if error and (now < patience or self._trying[key] < 5):
                if self._trying[key] == 1:
                    self._context.events.record(run, "AnnouncementFailed", error, warning=True)
                wait = timedelta(seconds=min(300, 2 ** self._trying[key]))
                return self._context.calls.add_at(self._announce, key, now + wait)
            self._announced[key] = run.uid, Announcement(time=now, error=error)
        del self._trying[key]
        return self._context.work.add(self._reconcile_run, key)

    async def _post(self, run: TriggerRun) -> str | None:
        """Why it failed, in words that hold neither the address, a credential, nor the answer."""
        name = self._secret_name(run)
        secret = await self._context.kube.get(kinds.SECRET, run.namespace, name) or {}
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
                response = await client.post(url, json=announcement(run, url, form.lower()))
        except (httpx.HTTPError, httpx.InvalidURL, OSError, ValueError) as error:
            return f"the destination cannot be reached ({type(error).__name__})"
        return None if response.is_success else f"the destination answered {response.status_code}"


async def _is_local(host: str) -> bool:
    """The operator's own ports, and a cloud's metadata service, are no destinations."""
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    addresses = [ipaddress.ip_address(each[4][0]) for each in found]
    return any(a.is_loopback or a.is_link_local or a.is_unspecified for a in addresses)
