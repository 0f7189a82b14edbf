"""Counting what an agent uses against what its run may use."""

from collections.abc import Mapping
from dataclasses import astuple, dataclass

from agent_triggers.api.protocol import Reason, Result

# The field of `usage` that each cap limits.
CAPS = {
    "turns": (Reason.MAX_TURNS, "maxTurns"),
    "outputTokens": (Reason.MAX_OUTPUT_TOKENS, "maxOutputTokens"),
    "costUsd": (Reason.MAX_COST, "maxCostUsd"),
}
_CACHE_WRITE = 1.25  # times the price of input


def cap_reached(name: str) -> Result:
    reason, field = CAPS[name]
    return Result(reason, f"It reached limits.{field}.")


def first_reached(allowance: Mapping[str, float], used: Mapping[str, float]) -> Result | None:
    over = (name for name, left in allowance.items() if used.get(name, 0) >= left)
    return next(map(cap_reached, over), None)


@dataclass(frozen=True)
class Tokens:
    input: int = 0
    cache_write: int = 0
    cache_read: int = 0
    output: int = 0


class Meter:
    def __init__(self, allowance: Mapping[str, float], prices: Mapping[str, float] | None) -> None:
        self.allowance, self.prices = dict(allowance), prices
        self.responses: dict[str, Tokens] = {}
        # What the agent's own program says that it cost, where it knows better than `prices`.
        self.stated_cost: float | None = None

    @property
    def usage(self) -> dict[str, float] | None:
        if not self.responses:
            return None
        total = Tokens(*map(sum, zip(*map(astuple, self.responses.values()), strict=True)))
        cost = self.stated_cost
        if cost is None and self.prices:
            sent = (total.input + total.cache_write * _CACHE_WRITE) * self.prices["input"]
            read = total.cache_read * self.prices.get("cachedInput", self.prices["input"])
            cost = (sent + read + total.output * self.prices["output"]) / 1e6
        return {
            "turns": len(self.responses),
            "inputTokens": total.input + total.cache_write,
            "cachedInputTokens": total.cache_read,
            "outputTokens": total.output,
            "costUsd": round(cost or 0, 6),
        }

    def reached(self) -> Result | None:
        return first_reached(self.allowance, self.usage or {})
