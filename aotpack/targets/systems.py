"""The operating systems that we build for, and what each calls its binaries."""

from typing import Literal, get_args

OS = Literal["windows", "linux"]
SYSTEMS: tuple[OS, ...] = get_args(OS)


def library_name(name: str, os: OS) -> str:
    return f"{name}.dll" if os == "windows" else f"lib{name}.so"


def exe_name(os: OS) -> str:
    return "main.exe" if os == "windows" else "main"
