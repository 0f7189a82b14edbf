"""Resources as the operator would read them, for tests of its decisions."""

from datetime import UTC, datetime, timedelta

from agent_triggers.api import names
from agent_triggers.api.run import TriggerRun
from agent_triggers.api.trigger import Trigger
from agent_triggers.controllers import records

NOON = datetime(2030, 1, 7, 12, tzinfo=UTC)  # a Monday


def at(**offset):
    return NOON + timedelta(**offset)


def metadata(name, **more):
    fixed = {"namespace": "team", "uid": f"uid-{name}", "resourceVersion": "1", "generation": 1}
    return {"name": name, "creationTimestamp": NOON} | fixed | more


def trigger(when, **spec):
    return Trigger(metadata=metadata("main"), spec={"prompt": "Look", "when": when} | spec)


def run_of(owner, slot=NOON):
    name = names.slot_name(owner.name, owner.uid, slot) if slot else "manual"
    return TriggerRun(metadata=metadata(name), spec=records.firing(owner, slot))
