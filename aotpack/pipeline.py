"""From specs and saved sources to a package, stage by stage."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

from aotpack.arguments import as_defines, as_path, as_paths, as_strings, wrong_type
from aotpack.errors import Error
from aotpack.packaging import linking, output, staging
from aotpack.packaging.bundle import write_bundle
from aotpack.packaging.launches import check_launches
from aotpack.packaging.package import BUNDLE, MANIFEST, Package, check_name, manifest_file, read_package
from aotpack.packaging.project import Project, project_files
from aotpack.packaging.sim import build_sim, sim_name
from aotpack.packaging.sources import gather, is_spec
from aotpack.targets import Target, describe_selection, select_targets
from aotpack.toolchains import cache
from aotpack.toolchains.device import choose_compiler, compile_kernels
from aotpack.toolchains.host import OS, TRIPLES

__all__ = ["Options", "Package", "build", "build_package", "compile_package", "read_package"]

AnyPath = str | PathLike[str]
Defines = str | Sequence[str] | Mapping[str, str | float | None]
Report = Callable[[str], None]


@dataclass(frozen=True)
class Options:
    name: str | None = None
    gfx: str | Sequence[str] = ()
    os: OS = "windows"
    compiler: str = "auto"
    include_dirs: Sequence[AnyPath] = ()
    defines: Defines = ()
    sim: bool = False
    tuning: AnyPath | Sequence[AnyPath] = ()

    def __post_init__(self) -> None:
        for what, value in {
            "name": "" if self.name is None else self.name,
            "os": self.os,
            "compiler": self.compiler,
        }.items():
            if not isinstance(value, str):
                raise wrong_type(value, what, "a string")
        if self.os not in TRIPLES:
            raise Error(f"{self.os!r} is not an OS to build for: choose {' or '.join(TRIPLES)}")


def build(
    specs_or_sources: AnyPath | Sequence[AnyPath],
    out: AnyPath,
    *,
    name: str | None = None,
    gfx: str | Sequence[str] = (),
    os: OS = "windows",
    compiler: str = "auto",
    include_dirs: Sequence[AnyPath] = (),
    defines: Defines = (),
    sim: bool = False,
    tuning: AnyPath | Sequence[AnyPath] = (),
) -> Package:
    """Does what `aotpack build` does, with the same options, and returns the package in `out`."""
    return build_package(specs_or_sources, out, Options(name, gfx, os, compiler, include_dirs, defines, sim, tuning))


def build_package(
    specs_or_sources: AnyPath | Sequence[AnyPath], out: AnyPath, options: Options, report: Report | None = None
) -> Package:
    inputs = as_paths(specs_or_sources, "a spec or source")
    return _make(inputs, as_path(out, "out"), options, report or _silent, link=True)


def compile_package(
    sources: AnyPath | Sequence[AnyPath], out: AnyPath, options: Options, report: Report | None = None
) -> Package:
    inputs = as_paths(sources, "a source")
    if spec := next(filter(is_spec, inputs), None):
        raise Error(
            f"{spec} is a spec, and compile takes saved sources", "run `aotpack save` first, or `aotpack build`"
        )
    return _make(inputs, as_path(out, "out"), options, report or _silent, link=False)


def _make(inputs: Sequence[Path], out: Path, options: Options, report: Report, link: bool) -> Package:
    os, gfx, defines = options.os, as_strings(options.gfx, "gfx"), as_defines(options.defines)
    targets = select_targets(gfx)
    output.check_folder(out)
    save = _saver(inputs, as_paths(options.tuning, "a tuning file"), targets, report)
    sources = gather(inputs, out, as_paths(options.include_dirs, "an include folder"), defines, save)
    name = check_name(sources.functions[0].name if options.name is None else options.name)
    project = Project(name, os, sources.signatures, sources.paths, b"", defines, sources.include_dirs)
    report(f"targets: {describe_selection(gfx, targets)}")

    with staging.staged(sources) as stage, ThreadPoolExecutor() as background:
        paths, include_dirs = [stage / p for p in sources.paths], [stage / p for p in sources.include_dirs]
        runtime = background.submit(linking.compile_runtime, project) if link else None

        compiler = choose_compiler(options.compiler, targets)
        report(f"compiler: {compiler.description}" + (f", since {compiler.reason}" if compiler.reason else ""))
        code = compile_kernels(paths, targets, os, compiler, include_dirs, defines, _progress(report))
        check_launches(sources, code)
        project = replace(project, bundle=write_bundle(code))

        package = Package(
            out, name, os, sources.functions, targets, compiler.name, sources.paths, sources.include_dirs, defines
        )
        generated = {BUNDLE: project.bundle, MANIFEST: manifest_file(package), **project_files(project)}
        files = staging.add_files(stage, generated, sources)

        sim = (
            background.submit(build_sim, name, paths, project.bundle, os, include_dirs, defines)
            if options.sim
            else None
        )
        binaries = {}
        if runtime:
            report(f"linking {package.exe.name} and {package.library.name}")
            runtime.result()
            binaries = linking.link_project(project, stage)
        if sim:
            binaries[sim_name(name, os)] = sim.result()

    output.publish(out, output.Contents(files, binaries, sources.in_place, linking.product_names(name, os)), report)
    cache.prune()
    return package


def _saver(
    inputs: Sequence[Path], tuning: Sequence[Path], targets: Sequence[Target], report: Report
) -> Callable[[Sequence[Path]], str]:
    if tuning and not any(map(is_spec, inputs)):
        raise Error(f"{tuning[0]} needs a spec, and a saved source is built as it stands", "give it to `aotpack save`")

    def save(specs: Sequence[Path]) -> str:
        from aotpack.saving import translate

        saved = translate(specs, tuning, targets)
        for note in saved.notes:
            report(note)
        return saved.text

    return save


def _progress(report: Report) -> Callable[[Target], None]:
    return lambda target: report(f"compiled {target.name}")


def _silent(line: str) -> None:
    pass
