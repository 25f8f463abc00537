"""Users' text and types, made safe to write into C and C++."""

from aotpack.interface.dtypes import DType

_ESCAPES = {ord("\n"): r"\n", ord('"'): r"\"", ord("\\"): r"\\", ord("?"): r"\?"}
_INTEGER_TYPES = {8: "char", 16: "short", 32: "int", 64: "long long"}


def c_string(text: str) -> str:
    """A literal that holds the text's UTF-8, in ASCII, so that it means the same to every compiler and code page."""
    # Octal, because a hexadecimal escape would run on into the digits after it.
    pieces = (
        _ESCAPES.get(byte) or (chr(byte) if 0x20 <= byte < 0x7F else f"\\{byte:03o}")
        for byte in text.encode("utf-8", "surrogateescape")
    )
    return f'"{"".join(pieces)}"'


def comment_text(text: str) -> str:
    """One line of ASCII that can stand in a `//` or `/* */` comment, and can't end it or join the next line to it."""
    line = " ".join(text.split())
    line = "".join(character if " " <= character <= "~" else "?" for character in line).replace("\\", "")
    return line.replace("*/", "* /").replace("/*", "/ *").replace("??/", "?? /")


def builtin_type(dtype: DType) -> str:
    """For C++ that includes no header. C has no 16-bit floats."""
    if dtype.is_integer:
        return ("signed " if dtype.is_signed else "unsigned ") + _INTEGER_TYPES[dtype.bits]
    return {DType.BOOL: "bool", DType.FLOAT32: "float", DType.FLOAT64: "double"}[dtype]
