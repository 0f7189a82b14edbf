"""What the runner needs from any agent program."""

from dataclasses import dataclass
from typing import Protocol

from agent_triggers.api.protocol import Assignment, Launch, Result
from agent_triggers.runner.reports import Reports
from agent_triggers.runner.transcript import Transcript


@dataclass(frozen=True)
class Setting:
    """What an adapter is made with. Each adapter module has a `create` that takes one."""

    launch: Launch
    assignment: Assignment
    transcript: Transcript
    reports: Reports


class Adapter(Protocol):
    opening: str  # the first thing to ask it
    can_remind: bool  # whether it can be asked a second thing
    answer: str  # what it last said, however it was stopped
    usage: dict[str, float] | None

    async def ask(self, prompt: str) -> Result | None:
        """Let it work until it stops. Returns a result only if that settles the attempt."""

    async def interrupt(self) -> None:
        """Make `ask` return soon, without losing the answer so far."""

    async def close(self) -> None:
        """End the program, by force if need be."""
