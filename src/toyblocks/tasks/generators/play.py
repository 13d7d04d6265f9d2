"""Scenes with no fixed task, in which the robot sets itself one goal after another."""

from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from toyblocks.config.settings import Settings
from toyblocks.tasks.entries import BlockCount, Draft, Generator
from toyblocks.tasks.problem import NO_GOAL


class Mix(Settings):
    """The shares of the skills that are carried out, clearing included. They need not add up to one."""

    pick_place: float = Field(0, ge=0)
    """A pick and its place, counted as one."""

    flip: float = Field(0, ge=0)
    """Flips, in any direction."""

    rotate: float = Field(0, ge=0)
    """Rotations, in either direction."""

    @model_validator(mode="after")
    def _something(self) -> Self:
        if not self.pick_place + self.flip + self.rotate:
            raise ValueError("at least one share must be above 0")
        return self


class Play(Generator):
    """Chains of goals picked from a scene that is never reset. `episodes` counts scenes; each goal is an episode."""

    generator: Literal["play"] = "play"
    """The generator's name."""

    goals: int = Field(40, ge=1, le=1000)
    """How many goals are reached in each scene."""

    mix: Mix = Mix(pick_place=1, flip=1, rotate=1)
    """The shares of the skills, held in every chain. A share that is left out is 0."""

    distractors: BlockCount = (2, 6)
    """How many blocks there are besides two: a number, or a range from which each problem draws."""

    @model_validator(mode="after")
    def _no_wording(self) -> Self:
        if self.task:
            raise ValueError("play takes no 'task': each of its goals has a wording of its own")
        return self

    @property
    def most_actors(self) -> int:
        return 2

    def draft(self, index: int, rng: np.random.Generator) -> Draft:
        names = self.draw_names(2, rng)
        return Draft(names, NO_GOAL, mentioned=tuple(names))  # the first goal may name any of them

    def director(self, folder: Path) -> dict[str, Any]:
        return {"kind": "play", "goals": self.goals, "mix": self.mix.model_dump()}
