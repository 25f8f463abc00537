"""Checks and times the workloads on a GPU, beside a device copy of the same bytes.

python benchmarks/speed.py build packages/     on any machine
python benchmarks/speed.py run packages/       on the GPU's machine; needs PyTorch, and not aotpack's compiler
"""

import re
import statistics
import subprocess
from pathlib import Path

import click

WORKLOADS = Path(__file__).parent / "workloads"
_COPY_BYTES = 1 << 30
_BENCH_LINE = re.compile(r"bench: ([\d.]+) us, ([\d.]+) GB/s")


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--gfx", default="nvidia", show_default=True)
def build(folder: Path, gfx: str) -> None:
    import aotpack

    aotpack.build(sorted(WORKLOADS.glob("*.yaml")), folder, name="workloads", gfx=gfx, os="linux")


@main.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.argument("names", nargs=-1)
def run(folder: Path, names: tuple[str, ...]) -> None:
    card, copy_rate = _copy_rate()
    print(f"{card}: a device copy moves {copy_rate:,.0f} GB/s\n")
    print("| Workload | Time, µs | GB/s | Of the copy's speed |\n|---|--:|--:|--:|")
    for name in names or sorted(spec.stem for spec in WORKLOADS.glob("*.yaml")):
        _main(folder, name, "--check")
        timing = _BENCH_LINE.search(_main(folder, name, "--bench"))
        assert timing is not None
        microseconds, rate = map(float, timing.groups())
        print(f"| {name} | {microseconds:,.0f} | {rate:,.0f} | {rate / copy_rate:.0%} |", flush=True)


def _main(folder: Path, function: str, option: str) -> str:
    done = subprocess.run([folder.resolve() / "main", "--function", function, option], capture_output=True, text=True)
    if done.returncode != 0:
        raise click.ClickException(f"{function} {option} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def _copy_rate() -> tuple[str, float]:
    """In GB/s, counting bytes read and bytes written."""
    import torch

    source = torch.rand(_COPY_BYTES // 4, device="cuda")
    target = torch.empty_like(source)
    milliseconds = []
    for _ in range(30):
        start, stop = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        start.record()
        for _ in range(10):
            target.copy_(source)
        stop.record()
        stop.synchronize()
        milliseconds.append(start.elapsed_time(stop) / 10)
    return torch.cuda.get_device_name(), 2 * _COPY_BYTES / statistics.median(milliseconds[9:]) / 1e6


if __name__ == "__main__":
    main()
