"""Builds calls.cpp, which times the host on Linux. It needs g++ here, and only the driver where it runs.

    python benchmarks/calls.py FOLDER nvidia && FOLDER/calls cuda:0 1

To try it with no GPU, build for gfx1031, set AOTPACK_HIP_LIBRARY to FOLDER/libcalls_sim.so, and give `hip:0 1000`.
"""

import subprocess
import sys
from pathlib import Path

import aotpack
from aotpack.project.runtime import CORE, runtime_sources
from aotpack.toolchains import host

HERE = Path(__file__).parent


def main(folder: Path, gfx: str) -> None:
    specs = [HERE / "workloads" / f"{name}.yaml" for name in ("add", "unsharp")]
    aotpack.build(specs, folder, name="calls", gfx=gfx, os="linux", compiler="embedded", sim=gfx != "nvidia")
    # The same objects that the package's library is linked from.
    units = [host.Unit(path) for path in (*runtime_sources(CORE, "linux"), folder / "host" / "library.cpp")]
    units.append(host.Unit(folder / "host" / "functions.cpp", (folder,)))
    objects = host.compile_objects(units, "linux")
    flags = ["-std=c++17", "-O2", "-Wall", "-Wextra", "-pthread", f"-I{folder}"]
    subprocess.run(["g++", *flags, HERE / "calls.cpp", *objects, "-ldl", "-o", folder / "calls"], check=True)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(Path(sys.argv[1]), sys.argv[2])
