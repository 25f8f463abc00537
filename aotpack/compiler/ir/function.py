"""A function of a package: a variant for each choice of its generic types, and what only its signature needs."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from aotpack.interface.video import Video

Variant = TypeVar("Variant", covariant=True)
Later = TypeVar("Later")


@dataclass(frozen=True)
class Function(Generic[Variant]):
    """Its variants start as programs, and are then lowered."""

    variants: tuple[Variant, ...]
    video: Video | None = None
    from_antares: bool = False

    def map(self, step: Callable[[Variant], Later]) -> "Function[Later]":
        return Function(tuple(map(step, self.variants)), self.video, self.from_antares)
