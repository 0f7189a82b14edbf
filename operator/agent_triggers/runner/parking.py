"""What a parked run takes with it: its conversation, and working files that no volume keeps."""

import asyncio
import itertools
import json
import tempfile
from pathlib import Path
from typing import Any

from agent_triggers.api.errors import UserError
from agent_triggers.api.protocol import LARGEST_CHUNK, LARGEST_SAVE, PROJECT_DIR
from agent_triggers.runner.gateway import Gateway

_BOOKMARK = Path("/tmp/.bookmark.json")
_PATIENCE_TO_SAVE = 30
# A run that resumes has to wait for the archive; one that parks can do without.
_PATIENCE_TO_RESTORE = 300


async def _run(*command: str) -> None:
    process = await asyncio.create_subprocess_exec(*command, stderr=asyncio.subprocess.PIPE)
    _, complaint = await process.communicate()
    if process.returncode:
        raise UserError(complaint.decode(errors="replace").strip()[-300:])


async def save(gateway: Gateway, bookmark: dict[str, Any], folder: Path, *, files: bool) -> None:
    _BOOKMARK.write_text(json.dumps(bookmark))
    paths = [_BOOKMARK, folder, *(Path(PROJECT_DIR).iterdir() if files else [])]
    with tempfile.NamedTemporaryFile() as packed:
        await _run("tar", "-czf", packed.name, "-C", "/", "--", *(str(p)[1:] for p in paths))
        if Path(packed.name).stat().st_size > LARGEST_SAVE:
            raise UserError(f"they are over {LARGEST_SAVE >> 20} MiB")
        while chunk := packed.read(LARGEST_CHUNK):
            offset = packed.tell() - len(chunk)
            await gateway.send(f"save/{offset}", chunk, patience=_PATIENCE_TO_SAVE)


async def restore(gateway: Gateway, attempt: int, *, files: bool) -> dict[str, Any]:
    """Put the files back, and return the bookmark by which the adapter finds its conversation."""
    with tempfile.NamedTemporaryFile() as packed:
        for offset in itertools.count(0, LARGEST_CHUNK):
            chunk = await gateway.send(f"restore/{attempt}/{offset}", patience=_PATIENCE_TO_RESTORE)
            packed.write(chunk)
            if len(chunk) < LARGEST_CHUNK:
                break
        packed.flush()
        if files:  # or a fresh clone would bring back what the agent had deleted
            await _run("find", PROJECT_DIR, "-mindepth", "1", "-delete")
        await _run("tar", "-xzf", packed.name, "-C", "/")
    return dict(json.loads(_BOOKMARK.read_text()))
