"""Builds the tuner: one exe with the search and every candidate's code inside."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from aotpack.binaries.bundle import write_bundle
from aotpack.building.workshop import write_files
from aotpack.commands.tune.candidates import Candidate
from aotpack.compiler.tuning.files import Key
from aotpack.compiler.tuning.settings import describe
from aotpack.errors import BuildError
from aotpack.interface import manifest
from aotpack.project.files import project_files
from aotpack.project.layout import FUNCTIONS, Project
from aotpack.project.runtime import CORE, runtime_sources
from aotpack.sim import build_sim, sim_name
from aotpack.system import cache
from aotpack.system.parallel import in_parallel
from aotpack.system.resources import data_folder
from aotpack.targets import Target
from aotpack.targets.systems import OS
from aotpack.text.templating import Templates
from aotpack.toolchains import host
from aotpack.toolchains.audit import audit_imports
from aotpack.toolchains.device import choose_compiler, compile_kernels

_NAME = "tuner"
_ALIGNMENT = 4096


@dataclass(frozen=True)
class Build:
    """What the tuner is built for."""

    targets: tuple[Target, ...]
    os: OS
    compiler: str = "auto"
    sim: bool = False


@dataclass(frozen=True)
class Packed:
    exe: bytes
    beside: dict[str, bytes]  # the stand-in, if it was asked for
    candidates: int


def pack(
    key: Key,
    required: Sequence[Candidate],
    others: Sequence[Candidate],
    build: Build,
    report: Callable[[str], None],
    on_compiled: Callable[[], None] = lambda: None,
) -> Packed:
    """`required` has the default first. One of the others that doesn't compile is reported and left out."""
    compiler = choose_compiler(build.compiler, build.targets)
    with cache.scratch_folder() as folder:

        def compiled(numbered: tuple[int, Candidate]) -> tuple[Candidate, str, bytes] | None:
            number, candidate = numbered
            source = f"candidate{number}/kernel.cpp"
            write_files(folder, {source: candidate.source.encode()})
            try:
                code = compile_kernels([folder / source], build.targets, build.os, compiler)
            except BuildError as problem:
                if number < len(required):
                    raise
                report(f"  {describe(candidate.settings)}: failed: {problem.message.splitlines()[0].rstrip(':')}")
                return None
            finally:
                on_compiled()
            return candidate, source, write_bundle(code)

        results = in_parallel(compiled, enumerate([*required, *others]))
        candidates, sources, bundles = zip(*filter(None, results), strict=True)
        signatures = [manifest.read_comment_block(candidate.source, _NAME) or () for candidate in candidates]
        project = Project(_NAME, build.os, signatures, sources, b"")
        exe = _link(project, folder, _write_tables(folder, key, candidates, bundles, len(required), build.os))
        beside = {}
        if build.sim:
            paths = [folder / source for source in sources]
            together = write_bundle(compile_kernels(paths, build.targets, build.os, compiler))
            beside[sim_name(_NAME, build.os)] = build_sim(_NAME, paths, together, build.os)
    return Packed(exe, beside, len(candidates))


def _write_tables(
    folder: Path, key: Key, candidates: Sequence[Candidate], bundles: Sequence[bytes], required: int, os: OS
) -> Path:
    joined, places = bytearray(), []
    for bundle in bundles:
        places.append((len(joined), len(bundle)))
        joined += bundle + bytes(-len(bundle) % _ALIGNMENT)
    bundles_file = f"{cache.digest(bytes(joined))}.bin"  # the cache sees only its name
    text = Templates("tuner").render(
        "candidates.cpp",
        key=key,
        candidates=candidates,
        places=places,
        required=required,
        os=os,
        alignment=_ALIGNMENT,
        bundles_file=bundles_file,
    )
    write_files(folder, {bundles_file: bytes(joined), "candidates.cpp": text})
    return folder / "candidates.cpp"


def _link(project: Project, folder: Path, tables: Path) -> bytes:
    write_files(folder, project_files(project))
    runtime = runtime_sources([*CORE, "exe", "tuner"], project.os, without=["exe/run.cpp"])
    units = [host.Unit(folder / FUNCTIONS, (folder,)), host.Unit(tables, (folder, data_folder("runtime")))]
    units += map(host.Unit, runtime)
    exe = host.link_exe(host.compile_objects(units, project.os), project.os)
    audit_imports(exe, "the tuner")
    return exe
