"""A package's main reads and writes only .npy, so `aotpack run` puts a .npy file in the place of each PNG."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from aotpack.dtypes import DType
from aotpack.errors import Error, did_you_mean
from aotpack.loading import pictures
from aotpack.loading.png import read_png, write_png
from aotpack.loading.values import Array
from aotpack.signature import Signature, TensorArgument


class PictureFiles:
    """Give it each --in, then each --out, and run main with what it returns."""

    def __init__(
        self,
        signatures: Sequence[Signature],
        function: str | None,
        types: Sequence[str],
        scratch: Path,
        note: Callable[[str], None],
    ) -> None:
        self._signature = _chosen_function(signatures, function)
        self._scratch = scratch
        self._note = note
        self._float_depth = DType.UINT8
        self._outputs: list[tuple[TensorArgument, Path]] = []
        variants = self._signature.variants
        matching = [v for v in variants if {f"{name}={dtype}" for name, dtype in v.types}.issuperset(types)]
        self._variants = matching or list(variants)  # main explains a bad --type

    def input(self, option: str) -> str:
        if not option.lower().endswith(".png"):
            return option
        index, tensor, path = _find(option, self._signature.inputs, "--in")
        pixels = read_png(path)
        array = pictures.to_tensor(pixels, tensor, self._signature.sizes, str(path))
        offered = list(dict.fromkeys(variant.input_dtypes[index] for variant in self._variants))
        array = pictures.to_dtype(array, offered, tensor.name, str(path))
        self._variants = [v for v in self._variants if v.input_dtypes[index].value == array.dtype.name]
        if pixels.dtype == np.uint16:
            self._float_depth = DType.UINT16

        stand_in = self._scratch / f"{index}-{path.stem[:40]}.npy"  # main's messages name it
        np.save(stand_in, np.ascontiguousarray(array))
        self._note(f"read {path} as {_described(tensor, array)}")
        return f"{tensor.name}={stand_in}"

    def output(self, option: str) -> str:
        if not option.lower().endswith(".png"):
            return option
        index, tensor, path = _find(option, self._signature.outputs, "--out")
        offered = list(dict.fromkeys(variant.output_dtypes[index] for variant in self._variants))
        pictures.check_writable(tensor, self._signature.sizes, offered)
        if any(path.resolve() == other.resolve() for _, other in self._outputs):
            raise Error(f"{path} is named for two outputs", "give each a file of its own")
        self._outputs.append((tensor, path))
        return f"{tensor.name}={self._scratch / f'out{len(self._outputs)}.npy'}"

    def write_outputs(self) -> None:
        for number, (tensor, path) in enumerate(self._outputs, start=1):
            array = np.load(self._scratch / f"out{number}.npy")
            write_png(path, pictures.to_picture(array, tensor, self._signature.sizes, self._float_depth))
            clipped = np.count_nonzero(~((array >= 0) & (array <= 1))) if array.dtype.kind == "f" else 0
            self._note(
                f"wrote {path} from {_described(tensor, array)}" + f"; values clipped: {clipped}" * bool(clipped)
            )


def _chosen_function(signatures: Sequence[Signature], function: str | None) -> Signature:
    """As main chooses."""
    by_name = {signature.name: signature for signature in signatures}
    if function is not None and function not in by_name:
        raise Error(f"there is no function '{function}'", f"choose one of {', '.join(by_name)}")
    return signatures[0] if function is None else by_name[function]


def _find(option: str, tensors: Sequence[TensorArgument], flag: str) -> tuple[int, TensorArgument, Path]:
    name, equals, file = option.partition("=")
    names = [tensor.name for tensor in tensors]
    if not equals or name not in names:
        hint = did_you_mean(name, names) if equals else None
        raise Error(f"{flag} {option} must be NAME=FILE, with NAME one of: {', '.join(names) or '(none)'}", hint)
    return names.index(name), tensors[names.index(name)], Path(file)


def _described(tensor: TensorArgument, array: Array) -> str:
    scale = ", black 0 and white 1" if array.dtype.kind == "f" else ""
    return f"{tensor.name}: {array.dtype}{list(array.shape)}{scale}"
