"""A small saved source, and ways to watch what a build does."""

from pathlib import Path

SOURCE = Path(__file__).with_name("scale.cpp")


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


def saved_source(path, more="", name="scale"):
    """Writes a source whose function is y = x * gain + OFFSET, with the lines of `more` above it."""
    return write(path, SOURCE.read_text(encoding="utf-8").replace("// MORE", more).replace("scale", name))


def script(path, body):
    write(path, f"#!/bin/sh\n{body}\n").chmod(0o755)
    return path


def snapshot(folder):
    """Each file's bytes and time, but for aotpack's own bookkeeping."""
    files = (path for path in sorted(folder.rglob("*")) if path.is_file() and ".aotpack" not in path.parts)
    return {path.relative_to(folder).as_posix(): (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def contents(folder):
    return {name: data for name, (data, _) in snapshot(folder).items()}
