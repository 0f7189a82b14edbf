"""Reconcile a TriggerDraft: wait for a decision, and make the call if that is Send."""

from dataclasses import asdict, replace
from datetime import datetime, timedelta

from agent_triggers.api import names
from agent_triggers.api.agent import Resources
from agent_triggers.api.base import Key
from agent_triggers.api.draft import SETTLED, DraftPhase, DraftStatus, TriggerDraft
from agent_triggers.api.protocol import Reason
from agent_triggers.api.run import Attempt
from agent_triggers.controllers import pods
from agent_triggers.controllers.context import Context
from agent_triggers.controllers.errands import Errand, Errands
from agent_triggers.kube import clock
from agent_triggers.policy.conditions import Health, State, set_health
from agent_triggers.policy.grants import describe_server, overlaid
from agent_triggers.policy.quantities import merged_resources

_START_DEADLINE = timedelta(minutes=5)
_CALL_SECONDS = 120


class Drafts:
    def __init__(self, context: Context) -> None:
        self._context, self._drafts, self._errands = context, context.cache.drafts, Errands(context)

    async def reconcile(self, key: Key) -> None:
        draft, wake = self._drafts.get(key), None
        if draft is None or self._context.is_closing(key[0]) or self._context.exclusion(key[0]):
            return None
        if draft.status.phase in SETTLED:
            return await self._settle(draft)
        call = draft.status.call
        if draft.spec.decision == "Send" and call is None:
            call = await self._send(draft)
        elif call:
            call, wake = await self._errands.follow(draft, call, _START_DEADLINE)
        status = _status(draft, call, clock.now())
        if status != draft.status:
            await self._drafts.write_status(draft, status)
        if status.phase != draft.status.phase and (ready := status.condition("Ready")):
            failed = status.phase == "Failed"
            self._context.events.record(draft, ready.reason, ready.message, warning=failed)
        return self._context.work.add_at(self.reconcile, key, wake)

    async def _send(self, draft: TriggerDraft) -> Attempt:
        context, spec = self._context, draft.spec
        launch = self._errands.launch_for(draft, "Send")
        agent = await context.cache.agents.find((draft.namespace, spec.agent_ref.name))
        for server in agent.spec.mcp_servers if agent else []:
            if (
                agent
                and server.name == spec.server
                and server.outbox
                and spec.tool in server.outbox.tools
            ):
                described = describe_server(server, 0, [spec.tool], [])
                launch = replace(
                    launch, servers=[asdict(described)], input=spec.arguments, seconds=_CALL_SECONDS
                )
                env = pods.variables(overlaid(server.env, server.outbox.env), described.prefix)
                own = agent.spec.resources or Resources()
                resources = merged_resources(context.config.runs.resources, own)
                errand = Errand(launch, env, agent.spec, resources)
                return await self._errands.begin(draft, errand, _START_DEADLINE)
        now, message = clock.now(), f"Agent {spec.agent_ref.name!r} no longer stages this tool."
        return Attempt(
            job=launch.job,
            created_at=now,
            finished_at=now,
            reason=Reason.CANNOT_START,
            message=message,
        )

    async def _settle(self, draft: TriggerDraft) -> None:
        """A waiting draft belongs to its Trigger, so that pruning cannot lose it. A settled one is
        handed to its run, and goes when that does."""
        await self._errands.clear(draft, draft.status.call)
        run = await self._context.cache.runs.find((draft.namespace, draft.spec.run_ref.name))
        owners = {"ownerReferences": [run.as_owner()]} if run else {}
        await self._drafts.patch(
            draft, {"metadata": {"labels": {names.OUTCOME: draft.status.phase}} | owners}
        )


def _status(draft: TriggerDraft, call: Attempt | None, now: datetime) -> DraftStatus:
    phase: DraftPhase
    state: State = "Ready"
    if call is None:
        phase = "Rejected" if draft.spec.decision else "Staged"
        message = "It was not sent" if draft.spec.decision else "It waits for a decision"
    elif call.finished_at is None:
        phase, state, message = "Sending", "Reconciling", f"Job {call.job} is making the call"
    elif call.reason == Reason.DONE:
        phase, message = "Sent", "The call was made"
    else:
        phase, state, message = "Failed", "Stalled", call.message or "The call failed"
    status = draft.status.model_copy(update={"phase": phase, "call": call})
    set_health(status, Health(state, phase, message), draft.metadata.generation, now)
    return status
