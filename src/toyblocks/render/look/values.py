"""The values of a look. Each is fixed (`3`), a range (`[1, 5]`) or a choice (`{choice: [1, [4, 5]]}`).

Among words and switches, which have no ranges, a plain list is a choice.
"""

import math
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np
from pydantic import ValidationInfo
from pydantic_core import core_schema

from toyblocks.config.settings import Settings


class Value:
    """Marks a field as drawn per episode: `Annotated[Any, Number(0, 1)]`. It stays plain data, as in the file."""

    def check(self, value: Any, info: ValidationInfo) -> Any:
        raise NotImplementedError

    def draw(self, value: Any, rng: np.random.Generator) -> Any:
        """One fixed value; the entries of a choice are equally likely."""
        while isinstance(value, dict):
            value = value["choice"][rng.integers(len(value["choice"]))]
        return value

    def __get_pydantic_core_schema__(self, *_: Any) -> core_schema.CoreSchema:
        return core_schema.with_info_after_validator_function(self.check, core_schema.any_schema())


def options_of(value: Any) -> list:
    """The entries of a `{choice: [...]}`."""
    if set(value) != {"choice"} or not isinstance(value["choice"], list | tuple) or not value["choice"]:
        raise ValueError("a choice is written {choice: [first, second, ...]}, with at least one entry")
    return list(value["choice"])


@dataclass(frozen=True)
class Number(Value):
    """A number between `lowest` and `highest`. Ranges are uniform, and include both ends if `whole`."""

    lowest: float
    highest: float
    whole: bool = False

    def check(self, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, dict):
            return {"choice": [self._range(option) for option in options_of(value)]}
        return self._range(value)

    def _range(self, value: Any) -> Any:
        if not isinstance(value, list | tuple):
            return self._fixed(value)
        if len(value) != 2:
            raise ValueError("a range is [low, high]; to pick among values write {choice: [...]}")
        low, high = map(self._fixed, value)
        if low > high:
            raise ValueError(f"a range is [low, high]: did you mean [{high:g}, {low:g}]?")
        return [low, high]

    def _fixed(self, value: Any) -> float:
        try:
            number = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError, OverflowError):
            number = math.nan
        if math.isnan(number) or (self.whole and not number.is_integer()):
            kind = "whole number" if self.whole else "number"
            raise ValueError(f"expected a {kind}, a range or a choice, not {value!r:.60}")
        if not self.lowest <= number <= self.highest:
            raise ValueError(f"{number:g} is outside {self.lowest:g} to {self.highest:g}")
        return int(number) if self.whole else number

    @staticmethod
    def most(value: Any) -> float:
        """The largest number that a checked value can be drawn as."""
        return max(np.max(option) for option in words_in(value))

    @staticmethod
    def scaled(value: Any, factor: float, offset: float) -> Any:
        """A checked value with each of its numbers multiplied by `factor`, and then moved by `offset`."""
        if isinstance(value, dict):
            return {"choice": Number.scaled(value["choice"], factor, offset)}
        if isinstance(value, list):
            return [Number.scaled(entry, factor, offset) for entry in value]
        return float(value * factor + offset)

    def draw(self, value: Any, rng: np.random.Generator) -> Any:
        value = super().draw(value, rng)
        if not isinstance(value, list):
            return value
        low, high = value
        if self.whole:
            return int(rng.integers(low, high + 1))
        return float(rng.uniform(low, high))


Angle = Annotated[Any, Number(-360, 360)]


class Word(Value):
    """A value that has no ranges."""

    def resolve(self, word: Any, info: ValidationInfo) -> Any:
        """The checked form of one entry, which may be a choice itself, as a folder is among its files."""
        raise NotImplementedError

    def check(self, value: Any, info: ValidationInfo) -> Any:
        if isinstance(value, list | tuple | dict):
            options = options_of(value if isinstance(value, dict) else {"choice": value})
            return {"choice": [self.check(option, info) for option in options]}
        return self.resolve(value, info)


class Switch(Word):
    """True or false."""

    def resolve(self, word: Any, info: ValidationInfo) -> bool:
        if not isinstance(word, bool):
            raise ValueError(f"expected true or false, not {word!r:.60}")
        return word


def words_in(value: Any) -> list:
    """A checked value's alternatives, with choices opened."""
    if not isinstance(value, dict):
        return [value]
    return [word for option in value["choice"] for word in words_in(option)]


def _kinds_of_values(section: Settings) -> dict[str, Value]:
    fields = type(section).model_fields
    return {name: kind for name, field in fields.items() for kind in field.metadata if isinstance(kind, Value)}


def open_keys(section: Settings) -> list[str]:
    """The section's own keys that hold a range or a choice."""
    return [name for name in _kinds_of_values(section) if isinstance(getattr(section, name), list | dict)]


def draw_values[Section: Settings](section: Section, rng: np.random.Generator) -> Section:
    """The section with each of its own values fixed."""
    drawn = {name: kind.draw(getattr(section, name), rng) for name, kind in _kinds_of_values(section).items()}
    return section.model_copy(update=drawn)
