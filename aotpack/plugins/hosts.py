"""The plugin hosts: each is a folder of templates/plugins with a host.toml and an entry.cpp.j2."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from aotpack.errors import Error, did_you_mean
from aotpack.interface.package import Package
from aotpack.interface.signature import Signature
from aotpack.plugins.wheel import file_prefix
from aotpack.system.resources import data_folder
from aotpack.targets.systems import OS


@dataclass(frozen=True)
class Host:
    name: str  # also of its folder in a package, and of its sources' in runtime/plugins
    title: str
    header: Mapping[str, Any]  # the fields of a HostHeader
    wheel: Mapping[str, Any] | None = None  # `name`, with {} for the package's; `folder`; `requires`
    per_function: bool = False  # a binary for each function, where one can hold only one filter
    sample_types: Sequence[str] = ("uint8", "uint16", "float16", "float32")
    max_planes: int = 3
    most_clips: int | None = None
    lacks: Sequence[str] = ()  # keys of filters.FEATURES
    reserved_names: Sequence[str] = ()  # that no package may have
    reserved_arguments: Sequence[str] = ()  # that the host's glue gives to filters

    def stems(self, package: str, functions: Sequence[Signature]) -> list[str]:
        return [function.name for function in functions] if self.per_function else [package]

    def binary(self, stem: str, os: OS) -> str:
        """Its path in the package's folder."""
        return f"{self.name}/{stem}{'.dll' if os == 'windows' else '.so'}"


def host_names() -> list[str]:
    return sorted(path.parent.name for path in data_folder("templates").glob("plugins/*/host.toml"))


def read_host(name: str) -> Host:
    if name not in (names := host_names()):
        raise Error(f"'{name}' is not a plugin host", did_you_mean(name, names) or f"choose {' or '.join(names)}")
    text = (data_folder("templates") / "plugins" / name / "host.toml").read_text(encoding="utf-8")
    return Host(name, **tomllib.loads(text))


def plugin_files(package: Package) -> list[Path]:
    """Where `build` or `make` puts the package's plugins."""
    return [
        package.folder / host.binary(stem, package.os)
        for host in map(read_host, package.plugins)
        for stem in host.stems(package.name, package.signatures)
    ]


def wheel_files(package: Package) -> list[Path]:
    """Those in the package's folder that are its own."""
    names = (host.wheel["name"].format(package.name) for host in map(read_host, package.plugins) if host.wheel)
    return sorted(path for name in names for path in package.folder.glob(f"{file_prefix(name)}*.whl"))
