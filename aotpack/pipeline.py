"""From specs and sources to a package, stage by stage."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from aotpack.arguments import as_path, as_paths, as_strings, wrong_type
from aotpack.errors import Error
from aotpack.file_kinds import is_spec
from aotpack.packaging import linking, output, staging
from aotpack.packaging.device_code import DeviceCode, read_device_code
from aotpack.packaging.package import BUNDLE, MANIFEST, Package, check_name, manifest_file, read_package
from aotpack.packaging.project import Project, project_files
from aotpack.packaging.sim import sim_name
from aotpack.packaging.sources import SourceOptions, Sources, gather
from aotpack.targets import Target, describe_selection, select_targets
from aotpack.toolchains import cache, signals
from aotpack.toolchains.device import Compiler, choose_compiler
from aotpack.toolchains.host import OS, TRIPLES, exe_name, library_name

if TYPE_CHECKING:
    from aotpack.plugins.building import Plugins

__all__ = ["Options", "Package", "build", "build_package", "compile_package", "read_package"]

AnyPath = str | PathLike[str]
Defines = str | Sequence[str] | Mapping[str, str | float | None]
Files = dict[str, bytes]  # by path in the output folder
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
    std: str | None = None
    device_flags: str | Sequence[str] = ()
    plugin: str | Sequence[str] = ()
    plugin_version: str | None = None

    def __post_init__(self) -> None:
        for what, value in {
            "name": "" if self.name is None else self.name,
            "plugin_version": "" if self.plugin_version is None else self.plugin_version,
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
    std: str | None = None,
    device_flags: str | Sequence[str] = (),
    plugin: str | Sequence[str] = (),
    plugin_version: str | None = None,
) -> Package:
    """Does what `aotpack build` does, with the same options, and returns the package in `out`."""
    options = Options(
        name, gfx, os, compiler, include_dirs, defines, sim, tuning, std, device_flags, plugin, plugin_version
    )
    return build_package(specs_or_sources, out, options)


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


@signals.tidy_ending()
def _make(inputs: Sequence[Path], out: Path, options: Options, report: Report, link: bool) -> Package:
    os, gfx = options.os, as_strings(options.gfx, "gfx")
    reading = SourceOptions.checked(options.include_dirs, options.defines, options.std, options.device_flags)
    targets = select_targets(gfx)
    output.check_folder(out)
    sources = gather(inputs, out, reading, _saver(inputs, as_paths(options.tuning, "a tuning file"), targets, report))
    name = check_name(sources.default_name if options.name is None else options.name)
    report(f"targets: {describe_selection(gfx, targets)}")

    with staging.staged(sources) as stage, ThreadPoolExecutor() as background:
        runtime = background.submit(linking.compile_runtime, os) if link else None
        compiler = _compiler(options.compiler, targets, sources, report)
        code = read_device_code(sources, stage, os, reading, targets, compiler, report)
        project = code.project(name)
        plugins = _plugins(options, project, reading.include_dirs, report)
        project = replace(project, bundle=code.bundle(lambda target: report(f"compiled {target.name}")))
        sim = background.submit(code.sim, name, project.bundle) if options.sim else None
        package = code.package(out, project, plugins.host_names if plugins else ())
        files = {BUNDLE: project.bundle, MANIFEST: manifest_file(package)}
        files = staging.add_files(stage, files | _host_files(code, project, plugins, options.sim), sources)
        binaries = _binaries(code, project, plugins, runtime, report) | _stand_ins(sim, project, plugins)

    products = linking.product_names(name, os) | (plugins.product_names if plugins else set())
    output.publish(out, output.Contents(files, binaries, sources.in_place, products), report)
    cache.prune()
    return package


def _compiler(choice: str, targets: Sequence[Target], sources: Sources, report: Report) -> Compiler:
    compiler = choose_compiler(choice, targets, handwritten=bool(sources.handwritten))
    report(f"compiler: {compiler.description}" + (f", since {compiler.reason}" if compiler.reason else ""))
    return compiler


def _host_files(code: DeviceCode, project: Project, plugins: "Plugins | None", sim: bool) -> Files:
    if code.program:
        from aotpack.programs import program_files

        return program_files(project.name, code.program, code.targets, sim)
    return plugins.add_to(project_files(project)) if plugins else project_files(project)


def _binaries(
    code: DeviceCode, project: Project, plugins: "Plugins | None", runtime: Future[None] | None, report: Report
) -> Files:
    """With no `runtime`, linking is left to make. Only aotpack can link a program, so it always does."""
    if code.program:
        from aotpack.programs import link_program

        return link_program(project.name, code.program, project.bundle, report)
    if runtime is None:
        return {}
    report(f"linking {exe_name(project.os)} and {library_name(project.name, project.os)}")
    runtime.result()
    return linking.link_project(project, code.stage) | (plugins.link(code.stage, project) if plugins else {})


def _stand_ins(sim: Future[bytes] | None, project: Project, plugins: "Plugins | None") -> Files:
    """A binary looks for it in its own folder."""
    folders = ["", *(f"{host}/" for host in (plugins.host_names if plugins else ()))]
    return {folder + sim_name(project.name, project.os): sim.result() for folder in folders} if sim else {}


def _plugins(options: Options, project: Project, include_dirs: Sequence[Path], report: Report) -> "Plugins | None":
    hosts, version = as_strings(options.plugin, "plugin"), options.plugin_version
    if not hosts and version is None:
        return None
    from aotpack.plugins.building import prepare_plugins

    return prepare_plugins(hosts, version, project.name, project.os, project.functions, include_dirs, report)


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


def _silent(line: str) -> None:
    pass
