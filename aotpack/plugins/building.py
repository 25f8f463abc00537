"""The sources that plugins add to a host project, and their wheels."""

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
from aotpack.project.layout import FILTERS, Plugin
from aotpack.targets.systems import OS
from aotpack.text.templating import Templates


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
    def binaries(self) -> list[Plugin]:
        return [Plugin(host.name, stem, host.binary(stem, self.os)) for host, stem in self._stems]

    @property
    def files(self) -> dict[str, bytes]:
        """What they add to the project's folder."""
        files = {**self.headers, FILTERS: self._render("filters.cpp")}
        for host, stem in self._stems:
            filters = [each for each in self.filters if each.name == stem or not host.per_function]
            files[f"{host.name}/{stem}.cpp"] = self._render(f"{host.name}/entry.cpp", filters=filters)
        return files

    def wheels(self, linked: Mapping[str, bytes]) -> dict[str, bytes]:
        return dict(self._wheel(host, host.wheel, linked) for host in self.hosts if host.wheel)

    @property
    def _stems(self) -> list[tuple[Host, str]]:
        functions = [each.function for each in self.filters]
        return [(host, stem) for host in self.hosts for stem in host.stems(self.name, functions)]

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
        values = {"name": self.name, "os": self.os, "summary": self._summary, "filters": self.filters}
        return _TEMPLATES.render(template, plugin_version=Version(self.version or "0"), **values | more)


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


def _real(number: float) -> str:
    return repr(float(number)) if math.isfinite(number) else "-infinity" if number < 0 else "infinity"


_TEMPLATES = Templates("plugins", real=_real, preset=preset_of)
