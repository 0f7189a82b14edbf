"""The checks on a Trigger that need more than the API server's schema rules can do."""

import re
from datetime import datetime, timedelta
from typing import TypeVar

from pydantic import ValidationError

from agent_triggers.api import settings, workspace
from agent_triggers.api.base import QUANTITY, Model, Ref
from agent_triggers.api.durations import parse_duration
from agent_triggers.api.errors import InvalidError
from agent_triggers.api.kinds import Json
from agent_triggers.api.trigger import TriggerSpec
from agent_triggers.policy.schedules import Schedule, build_schedule, field

M = TypeVar("M", bound=Model)

GRACE = timedelta(minutes=2)


def catch_up_window(text: str) -> timedelta:
    """How late a slot may be and still run."""
    word = text.strip().lower()
    if word == "always":
        return timedelta.max
    return GRACE if word == "never" else max(GRACE, parse_duration(text))


def validate_trigger(spec: TriggerSpec, anchor: datetime) -> Schedule:
    """Return the schedule, or raise an error that names the field at fault."""
    for name, given in (("worktree", spec.worktree), ("root", spec.root)):
        if given and not spec.workspace_ref:
            raise InvalidError(settings.NEEDS_WORKSPACE.format(name))
    if spec.worktree and (spec.root or not spec.writes):
        raise InvalidError(settings.ROOT_OR_WORKTREE if spec.root else settings.WORKTREE_WRITES)
    with field("catchUp"):
        catch_up_window(spec.catch_up)
    durations = {
        "limits.maxRuntime": spec.limits.max_runtime,
        "limits.startDeadline": spec.limits.start_deadline,
        "retry.backoff": spec.retry.backoff,
    }
    for name, command in (("precheck", spec.precheck), ("notify", spec.notify)):
        durations |= {f"{name}.timeout": command.timeout} if command else {}
    for name, text in durations.items():
        with field(name):
            if not parse_duration(text):
                raise InvalidError("must be at least 1s")
    return build_schedule(spec.when, anchor)


def validate_workspace(spec: workspace.WorkspaceSpec) -> None:
    if re.fullmatch(workspace.URL_WITH_CREDENTIAL, spec.git.url):
        raise InvalidError(f"git.url: {workspace.HOLDS_CREDENTIAL}")
    if not re.fullmatch(workspace.URL_FORM, spec.git.url):
        raise InvalidError(f"git.url: {workspace.NOT_A_URL}")
    if not re.match(QUANTITY, str(spec.volume.size)):
        raise InvalidError("volume.size: write it like 10Gi or 500M")


def checked(model: type[M], data: Json, name: str | None) -> M:
    """A spec as its model, or an error that names the first field at fault."""
    try:
        Ref(name=name or "unnamed")
    except ValidationError:
        raise InvalidError("a name is lower-case letters, digits, - and ., 253 at most") from None
    try:
        return model.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InvalidError(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
