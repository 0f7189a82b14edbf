"""The checks on a Trigger that need more than the API server's schema rules can do."""

from datetime import datetime, timedelta

from agent_triggers.api.durations import parse_duration
from agent_triggers.api.errors import InvalidError
from agent_triggers.api.trigger import TriggerSpec
from agent_triggers.policy.schedules import Schedule, build_schedule, field

GRACE = timedelta(minutes=2)


def catch_up_window(text: str) -> timedelta:
    """How late a slot may be and still run."""
    word = text.strip().lower()
    if word == "always":
        return timedelta.max
    return GRACE if word == "never" else max(GRACE, parse_duration(text))


def validate_trigger(spec: TriggerSpec, anchor: datetime) -> Schedule:
    """Return the schedule, or raise an error that names the field at fault."""
    with field("catchUp"):
        catch_up_window(spec.catch_up)
    durations = {
        "limits.maxRuntime": spec.limits.max_runtime,
        "limits.startDeadline": spec.limits.start_deadline,
        "retry.backoff": spec.retry.backoff,
    } | ({"precheck.timeout": spec.precheck.timeout} if spec.precheck else {})
    for name, text in durations.items():
        with field(name):
            if not parse_duration(text):
                raise InvalidError("must be at least 1s")
    return build_schedule(spec.when, anchor)
