"""The files of GPU code that a binary opens: our kernels.bin, ROCm's kernel packs, and Tensile's libraries."""

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import msgpack

from aotpack.binaries.bundle import read_bundle
from aotpack.commands.stage import places
from aotpack.commands.stage.modules import Module
from aotpack.errors import Error
from aotpack.interface.package import BUNDLE

PACK_FOLDER = ".kpack"

_PACK_SECTION = ".kpackrf"
_ANY_TARGET = "@GFXARCH@"
_MARKS_OF_OUR_EXE = (b"AOTPACK_HIP_LIBRARY", b"keep kernels.bin beside")
_TENSILE_FOLDERS = {r"rocblas\.dll": "rocblas/library", r"(lib)?hipblaslt\.dll": "hipblaslt/library"}
_TARGET_IN_NAME = re.compile(r"gfx[0-9a-f]{3,4}(?![0-9A-Za-z]|-generic|-\d)")


@dataclass(frozen=True)
class GpuCode:
    name: str
    files: Mapping[str, Path]  # by path from the binary's folder; empty if they're missing
    advice: str


def gpu_code_of(module: Module, folders: Sequence[Path], targets: Collection[str]) -> Iterator[GpuCode]:
    """With no `targets`, all that is installed."""
    own = module.path.parent
    folders = [own, *folders]
    if not module.binary.is_library and all(mark in module.data for mark in _MARKS_OF_OUR_EXE):
        if bundle := places.find(own, BUNDLE):
            read_bundle(bundle.read_bytes(), str(bundle))
        yield GpuCode(BUNDLE, {BUNDLE: bundle} if bundle else {}, f"keep it beside {module.path}")
    for pattern, name in _TENSILE_FOLDERS.items():
        if re.fullmatch(pattern, module.key):
            home = next((folder for folder in folders if (folder / name).is_dir()), own)
            files = {path.relative_to(home).as_posix(): path for path in (home / name).rglob("*") if path.is_file()}
            yield GpuCode(name, _for_targets(files, targets), "name the folder that holds it with --from")
    if _PACK_SECTION in module.binary.sections:
        yield from _packs(module, folders, targets)


def _packs(module: Module, folders: Sequence[Path], targets: Collection[str]) -> Iterator[GpuCode]:
    references = _pack_references(module)
    overrides = [Path(path) for path in os.environ.get("ROCM_KPACK_PATH", "").split(os.pathsep) if path]
    homes = [module.path.parent / reference.parent for reference in references]
    homes += [path.parent for path in overrides]
    homes += [home for folder in folders for home in (folder / ".." / PACK_FOLDER, folder / PACK_FOLDER)]
    files: dict[str, Path] = {}
    for reference in references:
        for path in (path for home in homes for path in home.glob(reference.name.replace(_ANY_TARGET, "*"))):
            files.setdefault(str(reference.parent / path.name), path.resolve())
    for target in targets or ["*"]:
        yield GpuCode(
            references[0].name.replace(_ANY_TARGET, target),
            _for_targets(files, [target] if targets else []),
            f"install the rocm-sdk-device-{target} wheel, or name the SDK with --from",
        )


def _pack_references(module: Module) -> list[PurePosixPath]:
    """Paths from the DLL's folder, such as ../.kpack/blas_lib_@GFXARCH@.kpack."""
    unpacker = msgpack.Unpacker()  # unlike unpackb, it allows for the section's padding
    try:
        unpacker.feed(module.data[module.binary.sections[_PACK_SECTION]])
        references = [PurePosixPath(path.replace("\\", "/")) for path in unpacker.unpack()["kpack_search_paths"]]
    except (msgpack.UnpackException, ValueError, KeyError, TypeError, AttributeError):
        references = []
    if not references or not all(reference.suffix == ".kpack" for reference in references):
        raise Error(
            f"{module.path} names its kernel packs in a way that aotpack doesn't know",
            f"--skip {module.path.name}, and copy it and its packs yourself",
        )
    return references


def _for_targets(files: Mapping[str, Path], targets: Collection[str]) -> dict[str, Path]:
    """A file whose path names no target serves them all."""

    def is_wanted(name: str) -> bool:
        named = _TARGET_IN_NAME.findall(name)
        return not targets or not named or any(target in targets for target in named)

    return {name: files[name] for name in sorted(files) if is_wanted(name)}
