"""A build happens in a workshop: a private folder, where the sources can't change and a failure harms nothing."""

import contextlib
import posixpath
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from aotpack.building.sources import Sources
from aotpack.errors import BuildError, InternalError
from aotpack.system.cache import scratch_folder


@contextlib.contextmanager
def holding(sources: Sources) -> Iterator[Path]:
    """A folder that holds the sources. Compilers' errors come out with the user's own paths."""
    with scratch_folder() as folder:
        write_files(folder, sources.files)
        for path in sources.include_dirs:
            (folder / path).mkdir(parents=True, exist_ok=True)
        try:
            yield folder
        except BuildError as problem:
            message = with_origins(problem.message, folder, sources)
            ours = sources.generated and re.escape(str(sources.origins[sources.generated]))
            if ours and re.search(rf"^{ours}:\d+:\d+: error:", message, re.MULTILINE):
                raise InternalError(f"the source that aotpack generated is wrong. {message}") from None
            raise BuildError(message, problem.hint) from None


def add_files(folder: Path, files: Mapping[str, bytes], sources: Sources) -> dict[str, bytes]:
    """Adds the generated files to a workshop, and returns all that it then holds."""
    if clashes := sorted(files.keys() & {*sources.files, *sources.in_place}):
        raise BuildError(
            f"{clashes[0]} in the output folder is one of your sources, and the package has a file of that name",
            "rename it, or choose another output folder",
        )
    write_files(folder, files)
    return {**sources.files, **files}


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)


def with_origins(message: str, folder: Path, sources: Sources) -> str:
    """Clang prints a path as it was pieced together, with either slash and with any `..` left in."""
    private_path = re.escape(folder.as_posix()).replace("/", r"[/\\]") + r"[/\\](.+?)(?=:\d|$)"

    def origin(match: re.Match[str]) -> str:
        path = posixpath.normpath(match[1].replace("\\", "/"))
        return str(sources.origins.get(path, path))

    return re.sub(private_path, origin, message, flags=re.MULTILINE)
