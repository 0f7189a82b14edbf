"""The Agent resource."""

from typing import Literal

from pydantic import ConfigDict, Field

from agent_triggers.api import kinds
from agent_triggers.api.base import Model, Quantity, Ref, Resource, Status, rules


class KeyRef(Ref):
    key: str = Field(max_length=253, description="The key in it.")
    optional: bool | None = Field(None, description="Leave the variable unset if it is missing.")


class EnvSource(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            (
                "has(self.secretKeyRef) != has(self.configMapKeyRef)",
                "set either secretKeyRef or configMapKeyRef",
            )
        )
    )

    secret_key_ref: KeyRef | None = Field(
        None, description="A key of a Secret. Its value is redacted from transcripts."
    )
    config_map_key_ref: KeyRef | None = Field(None, description="A key of a ConfigMap.")


class EnvVar(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            ("!has(self.value) || !has(self.valueFrom)", "set value or valueFrom, not both"),
            ("!self.name.startsWith('TRIGGER_')", "names that start with TRIGGER_ are reserved"),
        )
    )

    name: str = Field(max_length=200, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", description="Its name.")
    value: str | None = Field(None, max_length=32_000, description="Its value.")
    value_from: EnvSource | None = Field(None, description="Where to read its value.")

    @property
    def secret(self) -> KeyRef | None:
        return self.value_from.secret_key_ref if self.value_from else None


class Resources(Model):
    requests: dict[str, Quantity] = Field({}, description="What the scheduler sets aside.")
    limits: dict[str, Quantity] = Field({}, description="What the container may not exceed.")


class AccountSecret(Ref):
    key: str | None = Field(
        None,
        max_length=253,
        description="The key that holds the API key. If unset: api-key, or the Secret's only key.",
    )


class Account(Model):
    secret_ref: AccountSecret = Field(description="The Secret with the provider's API key.")


class AgentSpec(Model):
    model_config = ConfigDict(
        json_schema_extra=rules(
            (
                "has(self.command) == (self.runtime == 'Command')",
                "command is needed by the Command runtime, and by no other",
            ),
            (
                "self.runtime != 'Command' || (!has(self.model) && !has(self.accounts))",
                "the Command runtime has no model or accounts; give it what it needs in env",
            ),
            (
                "self.runtime == 'Command' || has(self.accounts)",
                "name the Secret with the API key in accounts",
            ),
        )
    )

    runtime: Literal["ClaudeCode", "Command"] = Field(
        "ClaudeCode", description="Which program is the agent."
    )
    command: list[str] | None = Field(
        None,
        min_length=1,
        max_length=100,
        description="The Command runtime's program and arguments. It reads the prompt on stdin.",
    )
    image: str | None = Field(
        None, max_length=512, description="An image built on the agent image, to add your tools."
    )
    model: str | None = Field(None, max_length=200, description="If unset, the runtime's default.")
    accounts: list[Account] | None = Field(
        None, min_length=1, max_length=1, description="The account that pays for the model."
    )
    env: list[EnvVar] = Field([], max_length=100, description="Variables for the agent.")
    resources: Resources | None = Field(
        None, description="Requests and limits, laid over the chart's defaults name by name."
    )


class AgentStatus(Status):
    account_keys: dict[str, str] = Field(
        {}, description="For each account's Secret, the key that is used."
    )


class Agent(Resource):
    """A named agent: which program runs, in which image, with which model and account."""

    KIND = kinds.AGENT

    spec: AgentSpec = Field(description="What the agent is.")
    status: AgentStatus = Field(default_factory=AgentStatus, description="Whether it can run.")
