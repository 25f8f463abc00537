"""Adds plugins to a host project, and links them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from packaging.version import Version

from aotpack.errors import Error
from aotpack.interface.package import require_file_name
from aotpack.interface.signature import Signature
from aotpack.plugins.filters import Filter, describe_filters
from aotpack.plugins.host_headers import HostHeader, read_header
from aotpack.plugins.hosts import Host, read_host
from aotpack.plugins.options import preset_of
from aotpack.plugins.wheel import Wheel, check_version, write_wheel
from aotpack.project import linking
from aotpack.project.files import BUILD_FILES, Project, runtime_files, shared_sources
from aotpack.system.resources import data_folder
from aotpack.targets.systems import OS
from aotpack.text.templating import Templates
from aotpack.toolchains import host as toolchain
from aotpack.toolchains.audit import audit_imports
from aotpack.version import __version__

_TABLES = "host/filters.cpp"
_BORROWED = ("host/bundle.cpp", "runtime/exe/numbers.cpp")  # from the library and the exe


@dataclass(frozen=True)
class Binary:
    host: Host
    stem: str
    filters: tuple[Filter, ...]

    @property
    def entry(self) -> str:
        return f"{self.host.name}/{self.stem}.cpp"

    @property
    def sources(self) -> list[str]:
        """Those that see the host's header."""
        return [self.entry, *runtime_files(f"plugins/{self.host.name}/*.cpp")]


@dataclass(frozen=True)
class Plugins:
    name: str
    version: str | None
    os: OS
    hosts: tuple[Host, ...]
    filters: tuple[Filter, ...]
    headers: Mapping[str, bytes]  # by path in the project's folder

    @property
    def host_names(self) -> tuple[str, ...]:
        return tuple(host.name for host in self.hosts)

    @property
    def binaries(self) -> list[Binary]:
        functions = [each.function for each in self.filters]
        return [
            Binary(host, stem, tuple(each for each in self.filters if each.name == stem or not host.per_function))
            for host in self.hosts
            for stem in host.stems(self.name, functions)
        ]

    @property
    def product_names(self) -> set[str]:
        """What the project's build files may make. Makefile.msvc builds for Windows whatever the package's OS."""
        return {binary.host.binary(binary.stem, os) for binary in self.binaries for os in (self.os, "windows")}

    def add_to(self, project_files: Mapping[str, bytes]) -> dict[str, bytes]:
        """A host project's files, with the plugins' sources, and their rules at the end of each build file."""
        folders = ("plugins", *(f"plugins/{host}" for host in self.host_names))
        runtime = runtime_files(*(f"{folder}/*.{suffix}" for folder in folders for suffix in ("h", "cpp")))
        files = {**project_files, **self.headers, _TABLES: self._render("filters.cpp")}
        files |= {path: (data_folder("runtime").parent / path).read_bytes() for path in runtime}
        for binary in self.binaries:
            files[binary.entry] = self._render(
                f"{binary.host.name}/entry.cpp", binary=binary.stem, filters=binary.filters
            )
        headers = [path for path in (*runtime, *self.headers) if path.endswith(".h")]
        for path in BUILD_FILES:
            files[path] += self._render(path, core_sources=_core_sources(), borrowed=list(_BORROWED), headers=headers)
        return files

    def link(self, folder: Path, project: Project) -> dict[str, bytes]:
        """The plugins and their wheels, by path. `folder` holds the project's files."""
        shared = linking.compile_sources(project, folder, [*shared_sources(project), *_BORROWED, *_core_sources()])
        linked = {}
        for binary in self.binaries:
            include_dirs = (folder / binary.host.name / "include",)
            own = toolchain.compile_objects([toolchain.Unit(folder / p, include_dirs) for p in binary.sources], self.os)
            path = binary.host.binary(binary.stem, self.os)
            linked[path] = toolchain.link_library([*own, *shared], self.os, PurePosixPath(path).name)
            audit_imports(linked[path], path)
        return linked | dict(self._wheel(host, host.wheel, linked) for host in self.hosts if host.wheel)

    def _wheel(self, host: Host, layout: Mapping[str, str], linked: Mapping[str, bytes]) -> tuple[str, bytes]:
        paths = (PurePosixPath(path) for path in linked if path.startswith(f"{host.name}/"))
        return write_wheel(
            Wheel(
                name=layout["name"].format(self.name),
                os=self.os,
                files={f"{layout['folder']}/{path.name}": linked[str(path)] for path in paths},
                requires=layout["requires"],
                summary=self._summary,
                description=self._render(f"{host.name}/description.md").decode(),
                version=self.version,
            )
        )

    @property
    def _summary(self) -> str:
        if len(self.filters) == 1 and self.filters[0].description:
            return self.filters[0].description
        return f"On the GPU: {', '.join(each.name for each in self.filters)}"

    def _render(self, template: str, **more: object) -> bytes:
        release = Version(self.version or "0")
        values = {
            "name": self.name,
            "os": self.os,
            "version": __version__,
            "plugin_version": release,
            "summary": self._summary,
            "filters": self.filters,
            "binaries": self.binaries,
        }
        return _TEMPLATES.render(template, **values | more)


def prepare_plugins(
    host_names: Sequence[str],
    version: str | None,
    name: str,
    os: OS,
    functions: Sequence[Signature],
    include_dirs: Sequence[Path],
    report: Callable[[str], None],
) -> Plugins:
    """Refuses what can't be a plugin, and finds the hosts' headers."""
    if not host_names:
        raise Error(f"the plugin's version is {version}, and no plugin was asked for", "add --plugin HOST")
    if not functions:
        raise Error("a plugin's filters are functions, and the sources hold none", "annotate a kernel, or name a spec")
    words = (word.strip().lower() for listed in host_names for word in listed.split(","))
    hosts = tuple(map(read_host, dict.fromkeys(words)))
    if host := next((host for host in hosts if name in host.reserved_names), None):
        raise Error(f"{host.title} has a plugin of its own named '{name}'", "choose another name with --name")
    filters = describe_filters(functions, hosts)
    if any(host.per_function for host in hosts):
        for function in functions:
            require_file_name(function.name, "a plugin's file", "give the function another `name:`")
    version = None if version is None else check_version(version)
    headers = {
        f"{host.name}/include/{host.header['name']}": read_header(HostHeader(**host.header), include_dirs, report)
        for host in hosts
    }
    return Plugins(name, version, os, hosts, filters, headers)


def _core_sources() -> list[str]:
    return [_TABLES, *runtime_files("plugins/*.cpp")]


def _real(number: float) -> str:
    return repr(float(number)) if math.isfinite(number) else "-infinity" if number < 0 else "infinity"


_TEMPLATES = Templates("plugins", real=_real, preset=preset_of)
