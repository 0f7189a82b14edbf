"""Write the transcript to the pod's log at once, and to the archive as it can take it."""

import asyncio
import json
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime

from agent_triggers.api.protocol import LARGEST_CHUNK, LARGEST_TRANSCRIPT
from agent_triggers.policy.redaction import Redactor
from agent_triggers.policy.transcripts import render
from agent_triggers.runner.gateway import Gateway, RefusedError, UnavailableError

LONGEST_ENTRY = 64_000  # characters; a longer text becomes several entries
_GATHER_SECONDS = 0.5
_ROOM_FOR_NOTES = 64 * 1024


class Transcript:
    def __init__(self, gateway: Gateway, redact: Redactor) -> None:
        self._gateway, self.redact = gateway, redact
        self._lines: deque[bytes] = deque()
        self._written = 0
        self._full = False
        self._news, self._hurry, self._stored = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._stored.set()

    def write(self, kind: str, text: str) -> None:
        text = self.redact(text)
        for start in range(0, len(text), LONGEST_ENTRY):
            moment = datetime.now(UTC).isoformat(timespec="milliseconds")
            entry = {"time": moment, "kind": kind, "text": text[start : start + LONGEST_ENTRY]}
            line = json.dumps(entry, ensure_ascii=False).encode(errors="replace") + b"\n"
            print(render(json.loads(line)), flush=True)
            self._queue(line, is_note=kind == "note")

    def _queue(self, line: bytes, *, is_note: bool) -> None:
        limit = LARGEST_TRANSCRIPT - (0 if is_note else _ROOM_FOR_NOTES)
        if self._written + len(line) <= limit and (is_note or not self._full):
            self._lines.append(line)
            self._written += len(line)
            self._stored.clear()
            self._news.set()
        elif not self._full:
            self._full = True
            self.write("note", f"The archive keeps only the first {LARGEST_TRANSCRIPT >> 20} MiB.")

    async def upload(self) -> None:
        offset = 0
        while True:
            await self._news.wait()
            await _within(_GATHER_SECONDS, self._hurry)
            self._news.clear()
            while self._lines:
                chunk = bytearray()
                while self._lines and len(chunk) + len(self._lines[0]) <= LARGEST_CHUNK:
                    chunk += self._lines.popleft()
                await self._store(offset, bytes(chunk))
                offset += len(chunk)
            self._stored.set()

    async def _store(self, offset: int, chunk: bytes) -> None:
        while True:
            try:
                await self._gateway.send(f"transcript/{offset}", chunk, patience=60)
                return
            except UnavailableError:
                continue
            except RefusedError:
                return  # the run has been deleted

    async def flush(self, patience: float) -> bool:
        """Whether the archive has it all, within `patience` seconds."""
        self._hurry.set()
        return await _within(patience, self._stored)


async def _within(seconds: float, event: asyncio.Event) -> bool:
    with suppress(TimeoutError):
        await asyncio.wait_for(event.wait(), seconds)
    return event.is_set()
