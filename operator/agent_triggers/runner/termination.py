"""What outlives the container when nothing else can be told: its termination message."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from agent_triggers.api.protocol import Result, encode

_LOG = Path("/dev/termination-log")
# kubelet keeps 4 KiB of a message, and 12 KiB for all of a pod's containers together.
LARGEST = 4000
_OOM_COUNTERS = ("/sys/fs/cgroup/memory.events", "/sys/fs/cgroup/memory/memory.oom_control")


def fitted(result: Result) -> bytes:
    """The result as JSON that kubelet will not cut. The summary is the last thing to give way."""
    for name in ("answer", "message", "summary"):
        while (excess := len(encode(result).encode()) - LARGEST) > 0 and getattr(result, name):
            text = getattr(result, name)
            keep = max(0, len(text) - excess // 6 - 2)
            cut = f"…{text[-keep:]}" if name == "answer" else f"{text[:keep]}…"
            result = replace(result, **{name: cut if keep else ""})  # type: ignore[arg-type]
    return encode(result).encode()


def leave(message: bytes) -> None:
    _LOG.write_bytes(message[:LARGEST])


def ran_out_of_memory() -> bool:
    """The kernel may kill only the agent and spare us, and then nobody else knows why it died."""
    for path in _OOM_COUNTERS:
        with suppress(OSError):
            return bool(re.search(r"^oom_kill [1-9]", Path(path).read_text(), re.MULTILINE))
    return False
