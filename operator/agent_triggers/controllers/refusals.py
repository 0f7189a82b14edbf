"""Why Jobs have no pods. Only an Event says so.

Listing Events scans every one in the namespace, so it is done in the background, once for all the
namespace's Jobs, and more rarely the longer it takes.
"""

from datetime import datetime, timedelta

from agent_triggers.api import kinds
from agent_triggers.api.base import Key
from agent_triggers.api.builtin import Job
from agent_triggers.controllers.context import Context
from agent_triggers.kube import clock
from agent_triggers.kube.queues import Handler
from agent_triggers.policy.attempts import Wait, refusal

_SHORTEST_REST, _LONGEST_REST = timedelta(seconds=2), timedelta(minutes=1)


class PodRefusals:
    def __init__(self, context: Context, reconcile_run: Handler) -> None:
        self._context, self._reconcile_run = context, reconcile_run
        # By namespace: what was said of each Job, and when to ask again at the soonest.
        self._known: dict[str, tuple[dict[str, str], datetime]] = {}

    def of(self, job: Job) -> Wait:
        messages, rested = self._known.get(job.namespace, ({}, clock.now()))
        self._context.chores.add_at(self._ask, (job.namespace, ""), rested)
        if job.uid in messages:
            return refusal(messages[job.uid], "PodRefused")
        return Wait("Starting", "Its Job has made no pod yet.")

    async def _ask(self, key: Key) -> None:
        context, namespace, began = self._context, key[0], clock.now()
        before = self._known.get(namespace, ({}, began))[0]
        self._known[namespace] = before, began + _LONGEST_REST
        await context.setup.ensure_account(namespace)
        jobs = {job.uid: job for job in context.cache.jobs.all() if job.namespace == namespace}
        query = "involvedObject.kind=Job,reason=FailedCreate"
        messages = {
            uid: event["message"]
            async for event in context.kube.items(kinds.EVENT, namespace, fieldSelector=query)
            if (uid := event["involvedObject"].get("uid")) in jobs
        }
        rest = min(_LONGEST_REST, max(_SHORTEST_REST, 30 * (clock.now() - began)))
        self._known[namespace] = messages, clock.now() + rest
        for uid in messages.keys() - before.keys():
            context.work.add(self._reconcile_run, jobs[uid].run_key)
