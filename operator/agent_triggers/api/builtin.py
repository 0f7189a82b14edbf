"""The few fields of Kubernetes' own objects that the operator reads."""

from datetime import datetime

from pydantic import Field

from agent_triggers.api import kinds, names
from agent_triggers.api.base import Key, Model, Resource

AGENT_CONTAINER = "agent"


class Observation(Model):
    type: str
    status: str
    reason: str = ""
    message: str = ""


class Observed(Model):
    conditions: list[Observation] = []

    def condition(self, kind: str, status: str = "True") -> Observation | None:
        return next((c for c in self.conditions if (c.type, c.status) == (kind, status)), None)


class RunChild(Resource):
    @property
    def run_key(self) -> Key:
        return self.namespace, self.metadata.annotations.get(names.RUN, "")

    @property
    def errand(self) -> tuple[str, Key] | None:
        """The kind and key of the run or draft whose errand this belongs to."""
        kind, _, name = self.metadata.annotations.get(names.ERRAND, "").partition("/")
        return (kind, (self.namespace, name)) if name else None


class Job(RunChild):
    KIND = kinds.JOB

    status: Observed = Field(default_factory=Observed)

    @property
    def failure(self) -> Observation | None:
        return self.status.condition("FailureTarget") or self.status.condition("Failed")

    @property
    def over(self) -> bool:
        return bool(self.failure or self.status.condition("Complete"))


class StateDetail(Model):
    reason: str = ""
    message: str = ""
    exit_code: int | None = None
    finished_at: datetime | None = None


class ContainerState(Model):
    waiting: StateDetail | None = None
    terminated: StateDetail | None = None


class Container(Model):
    name: str
    state: ContainerState = Field(default_factory=ContainerState)


class PodStatus(Observed):
    phase: str = "Pending"
    reason: str = ""
    message: str = ""
    init_container_statuses: list[Container] = []
    container_statuses: list[Container] = []


class Pod(RunChild):
    KIND = kinds.POD

    status: PodStatus = Field(default_factory=PodStatus)

    @property
    def exit(self) -> StateDetail | None:
        """How the agent's container ended. Only this proves that the agent has stopped."""
        states = (c.state for c in self.status.container_statuses if c.name == AGENT_CONTAINER)
        return next((state.terminated for state in states), None)

    @property
    def over(self) -> bool:
        return self.exit is not None or self.status.phase in ("Succeeded", "Failed")


class Namespace(Resource):
    KIND = kinds.NAMESPACE
