"""Keep the claim alive, and know when it can no longer be counted on."""

import asyncio
import time

from agent_triggers.runner.gateway import Gateway, RefusedError, UnavailableError


class LeaseKeeper:
    def __init__(self, gateway: Gateway, seconds: int, claimed_at: float) -> None:
        self._gateway, self._seconds = gateway, seconds
        self._renewed_at = claimed_at

    def time_left(self) -> float:
        """Timed from before the last renewal was sent, and short of the Lease by enough to exit."""
        return self._renewed_at + self._seconds * 5 / 6 - time.monotonic()

    async def keep(self) -> str:
        """Returns only once the claim is lost, and says how."""
        while True:
            await asyncio.sleep(min(self._seconds / 8, self.time_left()))
            while True:
                asked_at = time.monotonic()
                try:
                    await self._gateway.send("renew", patience=min(10, self.time_left()))
                    break
                except RefusedError as error:
                    return str(error)
                except UnavailableError as error:
                    if self.time_left() <= 0:
                        return str(error)
            self._renewed_at = asked_at
