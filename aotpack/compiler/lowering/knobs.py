"""What can be tuned. A schedule names each knob where it uses it, so the tuner learns the search space by lowering."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Knob:
    """Every combination of options gives right results."""

    name: str  # the equation's target, a dot, and what the schedule calls it
    default: int
    options: tuple[int, ...]


@dataclass
class Knobs:
    settings: Mapping[str, int] = field(default_factory=dict)
    # Several kernels of one equation may ask for the same knob. It has the first one's default, and all their options.
    asked: dict[str, Knob] = field(default_factory=dict)
    changed: dict[str, int] = field(default_factory=dict)  # the settings that made a difference
    refused: dict[str, int] = field(default_factory=dict)  # those that were offered, and fit no plan together

    def choose(self, name: str, default: int, options: Sequence[int]) -> int:
        """A setting that isn't among the options is passed over: another knob may have ruled it out."""
        earlier = self.asked.get(name, Knob(name, default, ()))
        self.asked[name] = Knob(name, earlier.default, tuple(sorted({*earlier.options, default, *options})))
        setting = self.settings.get(name, default)
        if setting == default or setting not in options:
            return default
        self.changed[name] = setting
        return setting

    def refuse(self, name: str) -> None:
        if name in self.changed:
            self.refused[name] = self.changed.pop(name)
