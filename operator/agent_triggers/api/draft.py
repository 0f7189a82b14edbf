"""The TriggerDraft resource: a tool call that waits in the outbox for a person."""

from typing import Literal

from pydantic import ConfigDict, Field

from agent_triggers.api import kinds
from agent_triggers.api.base import Model, Ref, Resource, Status, rules
from agent_triggers.api.protocol import LONGEST_DRAFT
from agent_triggers.api.run import Attempt

DraftPhase = Literal["Staged", "Sending", "Sent", "Failed", "Rejected"]
SETTLED = ("Sent", "Failed", "Rejected")

_FIXED = ("runRef.name", "agentRef.name", "server", "tool")


class DraftSpec(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            (
                " && ".join(f"self.{name} == oldSelf.{name}" for name in _FIXED),
                "only a draft's arguments and decision can change",
            ),
            (
                "!has(oldSelf.decision) || (has(self.decision) && self.decision == oldSelf.decision"
                " && self.arguments == oldSelf.arguments)",
                "this draft has already been sent or rejected",
            ),
        )
    )

    run_ref: Ref = Field(description="The run that staged it.")
    agent_ref: Ref = Field(description="The Agent whose MCP server makes the call.")
    server: str = Field(max_length=40, description="That server.")
    tool: str = Field(max_length=128, description="The tool.")
    arguments: str = Field(max_length=LONGEST_DRAFT, description="A JSON object.")
    decision: Literal["Send", "Reject"] | None = Field(None, description="It can be set once.")


class DraftStatus(Status):
    phase: DraftPhase | None = Field(None, description="Where it stands.")
    call: Attempt | None = Field(None, description="The Job that makes the call, and the answer.")


class TriggerDraft(Resource):
    """A call to an MCP tool that an agent has staged. It is made once a person sends it."""

    KIND = kinds.DRAFT

    spec: DraftSpec = Field(description="The call, and what was decided.")
    status: DraftStatus = Field(default_factory=DraftStatus, description="What came of it.")
