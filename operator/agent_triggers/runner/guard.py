"""Safe mode's answer to a shell command, the same for every runtime."""

import os

from agent_triggers.policy.commands import objection


def refusal(command: str) -> str | None:
    why = objection(command, os.environ)
    return why and f"Blocked, because this run is read-only: {why}."
