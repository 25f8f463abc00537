"""A package's main reads and writes only .npy, so `aotpack run` puts a .npy file in the place of each PNG."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from aotpack.commands.run import pictures
from aotpack.commands.run.png import Chunk, encode_png, read_colour_space, read_png
from aotpack.errors import Error
from aotpack.interface.dtypes import DType
from aotpack.interface.signature import Signature, TensorArgument
from aotpack.loading.values import Array
from aotpack.system.files import write_atomically


class PictureFiles:
    """Give it each --in, then each --out, and run main with what it returns. Wrong usage is left for main to refuse."""

    def __init__(
        self,
        signature: Signature,
        types: Sequence[str],
        scratch: Path,
        note: Callable[[str], None],
    ) -> None:
        self._signature = signature
        self._scratch = scratch
        self._note = note
        self._float_depth = DType.UINT8
        self._colour_spaces: dict[bool, list[Chunk]] = {}  # of the first grey input, and the first in colour
        self._outputs: list[tuple[TensorArgument, Path]] = []
        self._stand_ins: dict[Path, Path] = {}  # each with its picture
        variants = self._signature.variants
        matching = [v for v in variants if {f"{name}={dtype}" for name, dtype in v.types}.issuperset(types)]
        self._variants = matching or list(variants)  # main explains a bad --type

    def input(self, option: str) -> str:
        if not (found := _find(option, self._signature.inputs)):
            return option
        index, tensor, path = found
        pixels = read_png(path)
        self._colour_spaces.setdefault(_has_colour(pixels), read_colour_space(path))
        if (axis := pictures.window_axis(self._signature, tensor.name)) is None:
            array = pictures.to_tensor(pixels, tensor, self._signature.sizes, str(path))
        else:
            array = pictures.to_window(pixels, tensor, axis, self._signature.sizes, str(path))
        offered = list(dict.fromkeys(variant.input_dtypes[index] for variant in self._variants))
        array = pictures.to_dtype(array, offered, tensor.name, str(path))
        self._variants = [v for v in self._variants if v.input_dtypes[index].value == array.dtype.name]
        if pixels.dtype == np.uint16:
            self._float_depth = DType.UINT16

        stand_in = self._scratch / f"in{index}.npy"
        self._stand_ins[stand_in] = path
        np.save(stand_in, np.ascontiguousarray(array))
        self._note(f"read {path} as {_described(tensor, array)}")
        return f"{tensor.name}={stand_in}"

    def output(self, option: str) -> str:
        if not (found := _find(option, self._signature.outputs)):
            return option
        index, tensor, path = found
        offered = list(dict.fromkeys(variant.output_dtypes[index] for variant in self._variants))
        pictures.check_writable(tensor, self._signature.sizes, offered)
        if not path.parent.is_dir():
            raise Error(f"can't write {path}: there is no folder {path.parent}")
        self._outputs.append((tensor, path))
        # One file for two outputs gets one stand-in, so that main sees the mistake.
        number = [other.resolve() for _, other in self._outputs].index(path.resolve()) + 1
        stand_in = self._scratch / f"out{number}.npy"
        self._stand_ins[stand_in] = path
        return f"{tensor.name}={stand_in}"

    def in_users_terms(self, message: str) -> str:
        for stand_in, path in self._stand_ins.items():
            message = message.replace(str(stand_in), str(path))
        return message

    def write_outputs(self) -> None:
        """Those that main wrote, or none if one of them is no picture."""
        made = []
        for number, (tensor, path) in enumerate(self._outputs, start=1):
            if (stand_in := self._scratch / f"out{number}.npy").exists():
                array = np.load(stand_in)
                pixels = pictures.to_picture(array, tensor, self._signature.sizes, self._float_depth)
                made.append((tensor, path, array, encode_png(pixels, self._colour_spaces.get(_has_colour(pixels), ()))))
        for tensor, path, array, data in made:
            write_atomically(path, data)
            clipped = np.count_nonzero(~((array >= 0) & (array <= 1))) if array.dtype.kind == "f" else 0
            self._note(
                f"wrote {path} from {_described(tensor, array)}" + f"; values clipped: {clipped}" * bool(clipped)
            )


def _find(option: str, tensors: Sequence[TensorArgument]) -> tuple[int, TensorArgument, Path] | None:
    name, _, file = option.partition("=")
    if not file.lower().endswith(".png"):
        return None
    return next(((index, tensor, Path(file)) for index, tensor in enumerate(tensors) if tensor.name == name), None)


def _has_colour(pixels: Array) -> bool:
    return bool(pixels.shape[-1] > 2)


def _described(tensor: TensorArgument, array: Array) -> str:
    scale = ", black 0 and white 1" if array.dtype.kind == "f" else ""
    return f"{tensor.name}: {array.dtype}{list(array.shape)}{scale}"
