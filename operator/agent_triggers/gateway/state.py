"""Load and save a Trigger's $TRIGGER_STATE_DIR."""

import base64

from agent_triggers.api import kinds, names
from agent_triggers.api.run import TriggerRun, TriggerState
from agent_triggers.kube.api import Kube
from agent_triggers.kube.errors import NotFoundError


async def load_state(kube: Kube, run: TriggerRun) -> str:
    raw = await kube.get(kinds.STATE, *run.trigger_key)
    state = TriggerState.model_validate(raw) if raw else None
    # A deleted Trigger of the same name may have left one that is not collected yet.
    if state and (state.owned_by(run.spec.trigger_uid) or not state.metadata.owner_references):
        return state.spec.archive
    return ""


async def save_state(kube: Kube, run: TriggerRun, archive: bytes) -> None:
    namespace, trigger = run.trigger_key
    metadata = {
        "name": trigger,
        "namespace": namespace,
        "labels": {names.TRIGGER: names.shorten(trigger)},
        "ownerReferences": [kinds.TRIGGER.owner(trigger, run.spec.trigger_uid or "")],
    }
    state = kinds.STATE.manifest(metadata, spec={"archive": base64.b64encode(archive).decode()})
    try:
        await kube.patch(kinds.STATE, namespace, trigger, state)
    except NotFoundError:
        await kube.create(kinds.STATE, state)
