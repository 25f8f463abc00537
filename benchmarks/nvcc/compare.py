"""Times kernels.cu as aotpack builds it and as nvcc does. It needs Linux, nvcc and, to run, an NVIDIA GPU.

python benchmarks/nvcc/compare.py FOLDER [--arch sm_90] [--build-only]
"""

import argparse
import subprocess
from pathlib import Path

import aotpack

HERE = Path(__file__).parent


def build(folder: Path, arch: str) -> Path:
    """Each with its own defaults. The folder can then be carried to a machine that has only the driver."""
    aotpack.build(HERE / "kernels.cu", folder, name="packaged", gfx="nvidia", os="linux")
    linking = [f"-L{folder}", "-lpackaged", "-Xlinker", "-rpath=$ORIGIN"]
    command = ["nvcc", "-O3", f"-arch={arch}", f"-I{folder}", str(HERE / "timing.cu"), *linking]
    subprocess.run([*command, "-o", folder / "timing"], check=True)
    return folder / "timing"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--arch", default="native", help="what nvcc builds for")
    parser.add_argument("--build-only", action="store_true")
    options = parser.parse_args()
    program = build(options.folder.resolve(), options.arch)
    if not options.build_only:
        subprocess.run([program], check=True)


if __name__ == "__main__":
    main()
