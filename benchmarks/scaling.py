"""How the time and memory of a build grow with the size of a program. Prints the table of docs/limits.md.

python benchmarks/scaling.py
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

TIMES = 10
_REPEATS = 3
_PICTURE = "inputs:\n  t0: float32[H, W]\n  m: float32[W, W]\nedges: clamp\nsizes: {H: 1080, W: 1920}\n"


def _spec(statements: Iterable[str], rest: str = "") -> str:
    return _PICTURE + rest + "compute: |\n" + "".join(f"  {statement}\n" for statement in statements)


def maps(count: int) -> str:
    return _spec(f"t{n + 1}[y, x] = t{n}[y, x] * 1.5 + {n}" for n in range(count))


def blurs(count: int) -> str:
    places = ("y, x + k - 1", "y + k - 1, x")
    ranges = "k in 3, y in H, x in W"
    return _spec(f"t{n + 1}[y, x] +=! t{n}[{places[n % 2]}] * 0.3 where {ranges}" for n in range(count))


def normalisations(count: int) -> str:
    return _spec(f"s{n}[y] +=! t{n}[y, x]; t{n + 1}[y, x] = t{n}[y, x] / s{n}[y]" for n in range(count))


def products(count: int) -> str:
    return _spec(f"t{n + 1}[y, x] +=! t{n}[y, k] * m[k, x]" for n in range(count))


def terms(count: int) -> str:
    taps = (f"t0[y + {n // 15}, x + {n % 15}] * 0.{n}1" for n in range(count))
    return _spec([f"t1[y, x] = {' + '.join(taps)} where y in H, x in W"])


def table(count: int) -> str:
    entries = ", ".join(f"{n}.25" for n in range(count))
    return _spec(["t1[y, x] = curve[int32(t0[y, x])]"], f"constants:\n  curve: [{entries}]\n")


# What is counted, and about the most of it that a usual spec has.
PROGRAMS: dict[str, tuple[Callable[[int], str], int]] = {
    "maps in a chain": (maps, 10),
    "3-tap blurs in a chain": (blurs, 8),
    "row sums, each with its division": (normalisations, 8),
    "matrix products in a chain": (products, 2),
    "terms in one sum": (terms, 24),
    "entries in a table": (table, 1024),
}


@dataclass(frozen=True)
class Cost:
    seconds: float  # of CPU, in the command and all that it starts
    megabytes: float  # of its largest process

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def cost(*words: str | Path) -> Cost:
    runs = []
    for _ in range(_REPEATS):
        with tempfile.TemporaryDirectory() as scratch:
            command = [sys.executable, "-m", "aotpack", *map(str, words)]
            environment = {**os.environ, "AOTPACK_CACHE": f"{scratch}/cache"}
            quiet = subprocess.DEVNULL
            child = subprocess.Popen(command, cwd=scratch, env=environment, stdout=quiet, stderr=quiet)
            _, status, usage = os.wait4(child.pid, 0)
        if status:
            raise SystemExit(f"this failed: {' '.join(command)}")
        runs.append(Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000))
    return min(runs, key=lambda run: run.seconds)


def costs(text: str) -> tuple[Cost, Cost]:
    with tempfile.TemporaryDirectory() as scratch:
        spec, source = Path(scratch, "f.yaml"), Path(scratch, "f.cpp")
        spec.write_text(text, encoding="ascii")
        saving = cost("save", spec, "-o", source)
        return saving, cost("compile", source, "out", "--gfx", "gfx1031", "--compiler", "embedded")


def main() -> None:
    print(f"| Program | Size | `save` | At {TIMES} times | `compile` | At {TIMES} times |\n|---|--:|--:|--:|--:|--:|")
    saving, compiling = costs(maps(1))
    print(f"| one statement | 1 | {saving} | | {compiling} | |", flush=True)
    for name, (spec, usual) in PROGRAMS.items():
        small, large = costs(spec(usual)), costs(spec(usual * TIMES))
        print(f"| {name} | {usual} | {small[0]} | {large[0]} | {small[1]} | {large[1]} |", flush=True)


if __name__ == "__main__":
    main()
