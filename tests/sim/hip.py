"""Just enough of HIP through ctypes to drive the stand-in with no runtime in between."""

import ctypes

import numpy as np

TO_DEVICE, TO_HOST = 1, 2


class HipError(Exception):
    def __init__(self, code, text):
        super().__init__(f"{code}: {text}")


class Hip:
    def __init__(self, path, code_objects):
        self.library = ctypes.CDLL(str(path))
        self.library.hipGetErrorString.restype = ctypes.c_char_p
        self.code_objects = code_objects

    def call(self, function, *arguments):
        """Every integer argument travels in a 64-bit slot."""
        words = (ctypes.c_int64(word) if isinstance(word, int) else word for word in arguments)
        if code := self.library[function](*words):
            raise HipError(code, self.library.hipGetErrorString(code).decode())

    def get(self, function, *arguments):
        result = ctypes.c_int64()
        self.call(function, ctypes.byref(result), *arguments)
        return result.value

    def use(self, target):
        self.call("hipSetDevice", list(self.code_objects).index(target))
        self.target = target
        self.module = self.get("hipModuleLoadData", self.code_objects[target])
        return self

    def upload(self, array):
        pointer = self.get("hipMalloc", array.nbytes)
        self.call("hipMemcpy", pointer, array.ctypes.data, array.nbytes, TO_DEVICE)
        return pointer

    def zeros(self, count):
        return self.upload(np.zeros(count, np.int32))

    def download(self, pointer, count, dtype=np.int32):
        array = np.empty(count, dtype)
        self.call("hipMemcpy", array.ctypes.data, pointer, array.nbytes, TO_HOST)
        return array

    def function(self, kernel):
        return self.get("hipModuleGetFunction", self.module, kernel.encode())

    def variable(self, name):
        """Its address and size."""
        size = ctypes.c_int64()
        return self.get("hipModuleGetGlobal", ctypes.byref(size), self.module, name.encode()), size.value

    def launch(self, kernel, blocks, threads, *arguments, stream=0, shared=0, cooperative=False):
        """A Python integer serves for a pointer or, the machine being little-endian, for an integer of any width."""
        values = [np.array(argument) for argument in arguments]
        pointers = (ctypes.c_void_p * len(values))(*(value.ctypes.data for value in values))
        grid, block = (size if isinstance(size, tuple) else (size, 1, 1) for size in (blocks, threads))
        call = "hipModuleLaunchCooperativeKernel" if cooperative else "hipModuleLaunchKernel"
        self.call(call, self.function(kernel), *grid, *block, shared, stream, pointers, None)

    def run(self, *launch, **options):
        self.launch(*launch, **options)
        self.call("hipStreamSynchronize", 0)
