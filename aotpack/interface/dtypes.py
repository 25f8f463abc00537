"""The element types of tensors."""

import enum
import math


class DType(enum.Enum):
    """The value is the name that specs, manifests and NumPy use."""

    BOOL = "bool"
    INT8 = "int8"
    INT16 = "int16"
    INT32 = "int32"
    INT64 = "int64"
    UINT8 = "uint8"
    UINT16 = "uint16"
    UINT32 = "uint32"
    UINT64 = "uint64"
    FLOAT16 = "float16"
    BFLOAT16 = "bfloat16"
    FLOAT32 = "float32"
    FLOAT64 = "float64"

    def __init__(self, label: str) -> None:
        kind = label.rstrip("0123456789")
        self.bits = int(label[len(kind) :] or 8)
        self.size = self.bits // 8
        self.is_float = kind in ("float", "bfloat")
        self.is_integer = kind in ("int", "uint")
        self.is_signed = kind == "int"
        # DLPack's DLDataTypeCode.
        self.dlpack_code = {"int": 0, "uint": 1, "float": 2, "bfloat": 4, "bool": 6}[kind]

    def __str__(self) -> str:
        return self.value

    @property
    def limits(self) -> tuple[int, int]:
        """The least and greatest value of bool or an integer type."""
        if self is DType.BOOL:
            return 0, 1
        return (-(1 << self.bits - 1), (1 << self.bits - 1) - 1) if self.is_signed else (0, (1 << self.bits) - 1)

    @property
    def float_format(self) -> tuple[int, int]:
        """A float type's significant bits and greatest exponent."""
        return {"float16": (11, 15), "bfloat16": (8, 127), "float32": (24, 127), "float64": (53, 1023)}[self.value]

    @property
    def largest_float(self) -> float:
        precision, max_exponent = self.float_format
        return math.ldexp(2 - 2.0 ** (1 - precision), max_exponent)

    def holds(self, low: int, high: int) -> bool:
        """Whether bool or an integer type has every value from low to high."""
        return self.limits[0] <= low and high <= self.limits[1]


DTYPES = {dtype.value: dtype for dtype in DType}

# No size may pass this, so sums of sizes and their small multiples can't overflow. runtime/call.h has the same limit.
MAX_SIZE = 1 << 40
