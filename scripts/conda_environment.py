"""Installs packages from conda-forge into a folder, with conda's own library and no conda command.

python scripts/conda_environment.py FOLDER PACKAGE...
"""

import asyncio
import sys
from pathlib import Path

import rattler


async def create(folder: Path, packages: list[str]) -> None:
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder.absolute(), execute_link_scripts=False, show_progress=False)


if __name__ == "__main__":
    asyncio.run(create(Path(sys.argv[1]), sys.argv[2:]))
