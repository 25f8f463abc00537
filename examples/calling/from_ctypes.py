"""Calls the library with only Python's standard library. Usage: python from_ctypes.py out/brighten.dll"""

import ctypes
import sys
from pathlib import Path

MEMORY_HOST, DTYPE_UINT8 = 1, 0x10801  # as in brighten.h


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("dtype", ctypes.c_uint32),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


def picture(pixels, height, width):
    """A pointer to a tensor that views a bytearray."""
    data = ctypes.cast((ctypes.c_uint8 * (height * width)).from_buffer(pixels), ctypes.c_void_p)
    return ctypes.pointer(Tensor(data, MEMORY_HOST, 0, 2, DTYPE_UINT8, (ctypes.c_int64 * 2)(height, width)))


def checked(function, *arguments):
    error = ctypes.create_string_buffer(2048)
    if function(*arguments, error) != 0:
        sys.exit(error.value.decode())


library = ctypes.CDLL(str(Path(sys.argv[1]).resolve()))
context = ctypes.c_void_p()
checked(library.brighten_context_open, None, ctypes.byref(context))
try:
    src, dst = bytearray([0, 10, 20, 100, 150, 200]), bytearray(6)
    checked(library.brighten_brighten, context, picture(src, 2, 3), ctypes.c_float(1.5), picture(dst, 2, 3))
    print(*dst)
finally:
    library.brighten_context_close(context)
