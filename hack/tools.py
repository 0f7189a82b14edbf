"""Install programs from conda-forge into a folder: tools.py FOLDER SPEC..."""

import asyncio
import os
import sys
from pathlib import Path

from rattler import VirtualPackage, install, solve


async def ensure(folder: Path, specs: list[str]) -> None:
    record = folder / "specs"
    present = set(record.read_text().split()) if record.exists() else set()
    if present >= set(specs):
        return
    print(f"==> Installing {' '.join(sorted(set(specs) - present))}", file=sys.stderr)
    # An install replaces the whole folder's contents, so what is there is asked for again.
    wanted = list({spec.split("=")[0]: spec for spec in [*sorted(present), *specs]}.values())
    packages = await solve(["conda-forge"], wanted, virtual_packages=VirtualPackage.detect())
    await install(packages, target_prefix=folder, show_progress=False)
    record.write_text("\n".join(wanted))


if __name__ == "__main__":
    asyncio.run(ensure(Path(sys.argv[1]), sys.argv[2:]))
    os._exit(0)  # rattler's threads can crash an interpreter that is shutting down
