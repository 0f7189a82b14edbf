"""Environment variables, as a pod has them."""

from typing import Annotated

from pydantic import ConfigDict, Field

from agent_triggers.api.base import Model, Ref, rules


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


Env = Annotated[list[EnvVar], Field(max_length=100)]
