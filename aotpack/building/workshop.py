"""A build happens in a workshop: a private folder, where the sources can't change and a failure harms nothing."""

import contextlib
import posixpath
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from aotpack.building.sources import SourceOptions, Sources
from aotpack.errors import BuildError, InternalError
from aotpack.system.cache import scratch_folder
from aotpack.targets.systems import OS


@dataclass(frozen=True)
class Workshop:
    folder: Path
    sources: Sources  # which it holds
    os: OS
    options: SourceOptions

    @property
    def saved(self) -> list[Path]:
        return [self.folder / path for path in self.sources.paths]

    @property
    def include_dirs(self) -> tuple[Path, ...]:
        return tuple(self.folder / path for path in self.sources.include_dirs)

    def add_files(self, files: Mapping[str, bytes]) -> dict[str, bytes]:
        """Adds the generated files, and returns all that it then holds."""
        if clashes := sorted(files.keys() & {*self.sources.files, *self.sources.in_place}):
            raise BuildError(
                f"{clashes[0]} in the output folder is one of your sources, and the package has a file of that name",
                "rename it, or choose another output folder",
            )
        write_files(self.folder, files)
        return {**self.sources.files, **files}

    def with_origins(self, message: str) -> str:
        """Clang prints a path as it was pieced together, with either slash and with any `..` left in."""
        private_path = re.escape(self.folder.as_posix()).replace("/", r"[/\\]") + r"[/\\](.+?)(?=:\d|$)"

        def origin(match: re.Match[str]) -> str:
            path = posixpath.normpath(match[1].replace("\\", "/"))
            return str(self.sources.origins.get(path, path))

        return re.sub(private_path, origin, message, flags=re.MULTILINE)


@contextlib.contextmanager
def open_workshop(sources: Sources, os: OS, options: SourceOptions) -> Iterator[Workshop]:
    """Compilers' errors come out of it with the user's own paths."""
    with scratch_folder() as folder:
        workshop = Workshop(folder, sources, os, options)
        write_files(folder, sources.files)
        for path in workshop.include_dirs:
            path.mkdir(parents=True, exist_ok=True)
        try:
            yield workshop
        except BuildError as problem:
            message = workshop.with_origins(problem.message)
            ours = sources.generated and re.escape(str(sources.origins[sources.generated]))
            if ours and re.search(rf"^{ours}:\d+:\d+: error:", message, re.MULTILINE):
                raise InternalError(f"the source that aotpack generated is wrong. {message}") from None
            raise BuildError(message, problem.hint) from None


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)
