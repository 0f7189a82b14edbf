"""Conditions as kstatus reads them, so that `kubectl wait`, Flux and Argo CD agree with us."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from agent_triggers.api.base import Condition, Status

State = Literal["Ready", "Reconciling", "Stalled"]


@dataclass(frozen=True)
class Health:
    state: State
    reason: str
    message: str


def stalled(reason: str, message: str) -> Health:
    return Health("Stalled", reason, message)


def set_health(
    status: Status, health: Health, generation: int, now: datetime, **more: bool
) -> None:
    """Ready always exists; Reconciling and Stalled exist only while they are true."""
    truths = {"Ready": False} | {health.state: True} | more
    conditions = []
    for kind, truth in truths.items():
        value: Literal["True", "False"] = "True" if truth else "False"
        old = status.condition(kind)
        since = old.last_transition_time if old and old.status == value else now
        conditions.append(
            Condition(
                type=kind,
                status=value,
                reason=health.reason,
                message=health.message,
                last_transition_time=since.replace(microsecond=0),
                observed_generation=generation,
            )
        )
    status.conditions, status.observed_generation = conditions, generation
