"""From specs and sources to a package, step by step."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from aotpack.building import output
from aotpack.building.device_code import DeviceCode, read_device_code
from aotpack.building.generating import generate_source
from aotpack.building.sources import SourceOptions, Sources, check_inputs, gather
from aotpack.building.workshop import open_workshop
from aotpack.errors import Error
from aotpack.interface.package import BUNDLE, MANIFEST, Package, check_name, manifest_file
from aotpack.project import linking
from aotpack.project.files import GUIDES, project_files
from aotpack.project.layout import Project
from aotpack.sim import sim_name
from aotpack.system import cache, signals
from aotpack.system.arguments import as_path, as_paths, as_strings, wrong_type
from aotpack.system.file_kinds import is_spec
from aotpack.system.parallel import Pool
from aotpack.targets import Target, describe_selection, select_targets
from aotpack.targets.systems import OS, SYSTEMS
from aotpack.toolchains.device import Compiler, choose_compiler

if TYPE_CHECKING:
    from aotpack.plugins.building import Plugins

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
        if self.os not in SYSTEMS:
            raise Error(f"{self.os!r} is not an OS to build for: choose {' or '.join(SYSTEMS)}")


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
    specs_or_sources: AnyPath | Sequence[AnyPath], out: AnyPath, options: Options, report: Report = lambda _: None
) -> Package:
    inputs = as_paths(specs_or_sources, "a spec or source")
    return _make(inputs, as_path(out, "out"), options, report, link=True)


def compile_package(
    sources: AnyPath | Sequence[AnyPath], out: AnyPath, options: Options, report: Report = lambda _: None
) -> Package:
    inputs = as_paths(sources, "a source")
    if spec := next(filter(is_spec, inputs), None):
        raise Error(
            f"{spec} is a spec, and compile takes saved sources", "run `aotpack save` first, or `aotpack build`"
        )
    return _make(inputs, as_path(out, "out"), options, report, link=False)


@signals.tidy_ending()
def _make(inputs: Sequence[Path], out: Path, options: Options, report: Report, link: bool) -> Package:
    os, gfx = options.os, as_strings(options.gfx, "gfx")
    reading = SourceOptions.checked(options.include_dirs, options.defines, options.std, options.device_flags)
    targets = select_targets(gfx)
    output.check_folder(out)
    check_inputs(inputs, reading)
    from_specs = generate_source(inputs, as_paths(options.tuning, "a tuning file"), targets, report)
    sources = gather(inputs, out, reading, from_specs)
    name = check_name(sources.default_name if options.name is None else options.name)
    vendors = {target.vendor for target in targets}
    report(f"targets: {describe_selection(gfx, targets)}")

    with open_workshop(sources, os, reading) as workshop, Pool() as background:
        runtime = background.submit(linking.compile_runtime, os, vendors) if link else None
        compiler = _compiler(options.compiler, targets, sources, report)
        code = read_device_code(workshop, targets, compiler, report)
        project = code.project(name)
        plugins = _plugins(options, project, reading.include_dirs, report)
        project = replace(
            project,
            bundle=code.bundle(lambda target: report(f"compiled {target.name}")),
            vendors=vendors,
            antares_fill=any(function.from_antares for function in project.functions),
            plugins=plugins.binaries if plugins else (),
        )
        sim = background.submit(code.sim, name, project.bundle) if options.sim else None
        package = code.package(out, project, plugins.host_names if plugins else ())
        files = {BUNDLE: project.bundle, MANIFEST: manifest_file(package)}
        files = workshop.add_files(files | _host_files(code, project, plugins, options.sim))
        binaries = _binaries(code, project, plugins, runtime, report) | _stand_ins(sim, project, plugins)

    output.publish(out, output.Contents(files, binaries, sources.in_place, project.products, GUIDES), report)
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
    files = project_files(project) | (plugins.files if plugins else {})
    users_guides = code.workshop.sources.in_place.intersection(GUIDES)
    return {path: data for path, data in files.items() if path not in users_guides}


def _binaries(
    code: DeviceCode, project: Project, plugins: "Plugins | None", runtime: Future[None] | None, report: Report
) -> Files:
    """With no `runtime`, linking is left to make. Only aotpack can link a program, so it always does."""
    if code.program:
        from aotpack.programs import link_program

        return link_program(project.name, code.program, project.bundle, report)
    if runtime is None:
        return {}
    report(f"linking {project.exe.file} and {project.library.file}")
    runtime.result()
    linked = linking.link_project(project, code.workshop.folder)
    return linked | (plugins.wheels(linked) if plugins else {})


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
