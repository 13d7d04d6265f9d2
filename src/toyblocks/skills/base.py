"""What a skill is, what it is asked, and what it answers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

import numpy as np

from toyblocks.motion.queries import CARRIED, Asking
from toyblocks.motion.timing import Leg
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step


@dataclass(frozen=True)
class Choice:
    """How a step is done. Handed back to the skill in the real scene, it is tried first."""

    seed: int  # of the small variations between episodes
    grasp: int | None = None  # index among the skill's grasps
    spot: tuple[float, ...] = ()  # x, y, yaw and gripper opening of a landing on the table


@dataclass(frozen=True, eq=False)
class Spots:
    """S ways to put a block down."""

    centres: np.ndarray  # (S, 2) m
    yaws: np.ndarray  # (S,) rad off square
    openings: np.ndarray  # (S,) m to which the gripper opens there
    costs: np.ndarray  # (S,) the cheapest that fits is taken; 1 is worth about 30 cm of carrying

    def __getitem__(self, index: np.ndarray | np.integer) -> "Spots":
        return Spots(*(values[index] for values in vars(self).values()))

    def __add__(self, other: "Spots") -> "Spots":
        return Spots(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


@dataclass(frozen=True, eq=False)
class Request:
    """A step to fit into a scene, whose `arm` is where the arm will have come to rest."""

    scene: Scene
    step: Step
    choice: Choice
    upcoming: tuple[Step, ...] = ()  # the rest of the plan
    square: frozenset[int] = frozenset()  # blocks that the goal wants square to the table
    avoid: tuple[tuple[float, ...], ...] = ()  # spots (x, y) where this block has turned out to be in the way
    retry: bool = False  # the best way has failed, so the next best deserve a chance

    @property
    def slot(self) -> int:
        return self.step.blocks[0]

    @property
    def edge(self) -> float:
        return float(self.scene.sizes[self.slot])

    def squaring(self) -> "Request":
        """For a skill whose effect is an orientation: the block has to end square, whatever the goal says."""
        return replace(self, square=self.square | {self.slot})

    @cached_property
    def noise(self) -> np.ndarray:
        """(8,) numbers in -1..1 that depend on the choice's seed alone."""
        return np.random.default_rng(self.choice.seed).uniform(-1, 1, 8)


@dataclass(frozen=True, eq=False)
class Fit:
    """A step that fits: its legs, and where it leaves the block."""

    legs: tuple[Leg, ...]
    grip: np.ndarray  # (4, 4) block to tool, while it is carried
    pose: np.ndarray  # (7,) of the block afterwards
    choice: Choice

    def predict(self, scene: Scene, slot: int) -> Scene:
        """The scene after the step, if all goes as planned."""
        poses, last = scene.poses.copy(), self.legs[-1]
        poses[slot] = self.pose
        width = scene.sizes[slot] if last.touch == CARRIED else last.width
        return replace(scene, poses=poses, arm=last.arms[-1], fingers=np.full(2, width / 2))


@dataclass(frozen=True)
class Blocked:
    """A step that doesn't fit. Each of `blockers` is a set of slots without which it would."""

    cause: str  # completes "(place a b) ...", with {} for the blocker
    blockers: tuple[frozenset[int], ...] = ()
    movable: tuple[int, ...] | None = None  # those of the step's own blocks that it helps to move; None: the usual
    ahead: int = 0  # 1 if it is the next step that doesn't fit, however this one is done


class Skill(ABC):
    """A file in this package that defines a subclass adds a skill. Its actions in the PDDL domain are named
    `<name>` or `<name>-<anything>`."""

    name: ClassVar[str]
    words: ClassVar[int]  # how many of the action's first parameters make up the step

    @abstractmethod
    def fit(self, request: Request) -> Asking[Fit | Blocked]:
        """Find a way to do the step in this scene."""

    @abstractmethod
    def fault(self, request: Request, after: Scene) -> str:
        """Why the skill's effect is not true of the simulator's state `after` it, or '' if it is."""

    def stage(self, request: Request, step: Step, spots: Spots) -> Spots:
        """Say where `request` had best put its block down, given that this skill's `step` is the next to use it."""
        return spots
