"""Checks what Python callers pass to `build` and `load`, so that a wrong type gets words and not a traceback."""

import os
import reprlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from aotpack.errors import ArgumentError, Error


def as_path(given: object, what: str) -> Path:
    text = os.fspath(given) if isinstance(given, os.PathLike) else given
    if not isinstance(text, str) or "\0" in text:
        raise wrong_type(given, what, "a path")
    try:
        Path(text).stat()
    except OSError as problem:
        if "\n" in text:
            raise ArgumentError(
                f"{what} is several lines of text, and must be a path", "write the text to a file, and name that"
            ) from None
        if not isinstance(problem, FileNotFoundError | NotADirectoryError):
            raise Error(f"can't use the path {text}: {problem.strerror}") from None
    return Path(text)


def as_paths(given: object, what: str) -> list[Path]:
    """From one path or several."""
    return [as_path(item, what) for item in _items(given)]


def as_strings(given: object, what: str) -> tuple[str, ...]:
    """From one string or several."""
    items = _items(given)
    if not all(isinstance(item, str) for item in items):
        raise wrong_type(given, what, "a string or a list of strings")
    return tuple(map(str, items))


def as_defines(given: object) -> tuple[str, ...]:
    """As -D takes them. In a mapping, None defines a name without giving it a value."""
    if not isinstance(given, Mapping):
        return as_strings(given, "defines")

    def define(name: object, value: object) -> str:
        if value is None:
            return f"{name}"
        if not isinstance(value, str | int | float):
            raise wrong_type(value, f"the value of {name} in defines", "a string, a number or None")
        return f"{name}={int(value) if isinstance(value, bool) else value}"

    return tuple(define(name, value) for name, value in given.items())


def wrong_type(given: object, what: str, needed: str) -> ArgumentError:
    return ArgumentError(f"{what} is {reprlib.repr(given)}, and must be {needed}")


def _items(given: object) -> list[object]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes | Mapping) else [given]
