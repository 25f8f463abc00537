"""The C API through bare ctypes, with nothing in between to catch a bad argument."""

import ctypes
from contextlib import contextmanager

import numpy as np

OK, INVALID_ARGUMENT, NO_DEVICE, OUT_OF_MEMORY, DEVICE_FAULT, BAD_PACKAGE, OUT_OF_RANGE = range(7)


class Tensor(ctypes.Structure):
    """DLTensor, from DLPack's dlpack.h."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device_type", ctypes.c_int32),
        ("device_id", ctypes.c_int32),
        ("ndim", ctypes.c_int32),
        ("code", ctypes.c_uint8),
        ("bits", ctypes.c_uint8),
        ("lanes", ctypes.c_uint16),
        ("shape", ctypes.POINTER(ctypes.c_int64)),
        ("strides", ctypes.POINTER(ctypes.c_int64)),
        ("byte_offset", ctypes.c_uint64),
    )


def tensor(array, **changes):
    fields = {
        "data": array.ctypes.data,
        "device_type": 1,
        "ndim": array.ndim,
        "code": {"i": 0, "u": 1, "f": 2, "b": 6}[array.dtype.kind],
        "bits": array.itemsize * 8,
        "lanes": 1,
        "shape": array.shape,
        "strides": [stride // array.itemsize for stride in array.strides],
        **changes,
    }
    for name in ("shape", "strides"):
        if fields[name] is not None:
            fields[name] = (ctypes.c_int64 * len(fields[name]))(*fields[name])
    described = Tensor(**fields)
    described.owner = array
    return described


class Failure(Exception):
    def __init__(self, status, text):
        super().__init__(text)
        self.status = status


class Library:
    def __init__(self, package):
        self._library, self._prefix = ctypes.CDLL(str(package.library)), package.name

    def export(self, name):
        return getattr(self._library, f"{self._prefix}_{name}")

    def call(self, name, *arguments):
        arguments = [tensor(each) if isinstance(each, np.ndarray) else each for each in arguments]
        error = ctypes.create_string_buffer(2048)
        words = [ctypes.byref(each) if isinstance(each, Tensor) else each for each in arguments]
        if status := self.export(name)(*words, error):
            raise Failure(status, error.value.decode())

    @contextmanager
    def open(self, device, stream=None):
        handle, name = ctypes.c_void_p(), device and device.encode()
        if stream is None:
            self.call("context_open", name, ctypes.byref(handle))
        else:
            self.call("context_open_on_stream", name, ctypes.c_void_p(stream), ctypes.byref(handle))
        try:
            yield Context(self, handle)
        finally:
            self.export("context_close")(handle)


class Context:
    def __init__(self, library, handle):
        self.library, self.handle = library, handle

    def __call__(self, name, *arguments):
        floats_as_c = [ctypes.c_float(each) if isinstance(each, float) else each for each in arguments]
        self.library.call(name, self.handle, *floats_as_c)

    @contextmanager
    def resident(self, array):
        """A copy of the array on the device."""
        copy = tensor(array, data=None)
        self("tensor_alloc", copy)
        try:
            self("tensor_copy", copy, array)
            yield copy
        finally:
            self.library.export("tensor_free")(self.handle, ctypes.byref(copy))
