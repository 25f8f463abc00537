"""One line of the doctor's report."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Finding:
    # An error stops a plain `build`, or a `run` on a GPU that is there. A warning limits or may surprise.
    level: Literal["ok", "note", "warning", "error"]
    text: str
    fix: str | None = None
