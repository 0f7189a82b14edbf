"""$TRIGGER_STATE_DIR, unpacked when an attempt starts and packed when it ends.

It travels as a zip file of regular files: unpacking one cannot write outside the folder.
"""

import base64
import io
import os
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from agent_triggers.api.errors import UserError
from agent_triggers.api.protocol import LARGEST_STATE

MOST_FILES = 1000
LARGEST_UNPACKED = 8 * 1024 * 1024


def unpack(encoded: str, folder: Path) -> None:
    if encoded:
        with ZipFile(io.BytesIO(base64.b64decode(encoded))) as archive:
            for entry in archive.infolist():
                os.chmod(archive.extract(entry, folder), 0o600 | entry.external_attr >> 16 & 0o777)
            # Last, because filling a folder changes its time. `find -newer` depends on these.
            for entry in archive.infolist():
                if entry.comment and (folder / entry.filename).resolve().is_relative_to(folder):
                    os.utime(folder / entry.filename, ns=(int(entry.comment), int(entry.comment)))


def pack(folder: Path) -> bytes:
    """The same contents give the same bytes, so an unchanged folder need not be saved."""
    paths, size = [], 0
    for path in folder.rglob("*"):
        if not path.is_symlink() and (path.is_file() or path.is_dir()):
            paths.append(path)
            size += path.stat().st_size if path.is_file() else 0
        if len(paths) > MOST_FILES or size > LARGEST_UNPACKED:
            raise UserError(f"it holds over {MOST_FILES} files or {LARGEST_UNPACKED >> 20} MiB")
    packed = io.BytesIO()
    with ZipFile(packed, "w") as archive:
        for path in sorted(paths):
            entry = ZipInfo(str(path.relative_to(folder)) + ("/" if path.is_dir() else ""))
            entry.external_attr = (path.stat().st_mode & 0o777) << 16
            entry.comment = b"%d" % path.stat().st_mtime_ns  # a zip's own time is too coarse
            archive.writestr(entry, b"" if path.is_dir() else path.read_bytes(), ZIP_DEFLATED)
    if packed.tell() > LARGEST_STATE:
        raise UserError(f"it is over {LARGEST_STATE >> 10} KiB when compressed")
    return packed.getvalue()
