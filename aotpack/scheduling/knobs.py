"""What can be tuned. A schedule names each knob where it uses it, so the tuner learns the search space by lowering."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Knob:
    """Every combination of options gives right results."""

    name: str  # the stage's target, a dot, and what the schedule calls it
    default: int
    options: tuple[int, ...]


@dataclass
class Knobs:
    settings: Mapping[str, int] = field(default_factory=dict)
    asked: dict[str, Knob] = field(default_factory=dict)

    def choose(self, name: str, default: int, options: Sequence[int]) -> int:
        """A setting that isn't among the options is passed over: another knob may have ruled it out."""
        knob = self.asked[name] = Knob(name, default, tuple(sorted({default, *options})))
        setting = self.settings.get(name, default)
        return setting if setting in knob.options else default
