"""What a skill is, what it is asked, and what it answers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache
from typing import ClassVar

import numpy as np

from toyblocks.motion.queries import CARRIED, Asking
from toyblocks.motion.timing import Leg
from toyblocks.robots import Robot
from toyblocks.skills.actions import STATE_PREDICATES, read_actions
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step


@dataclass(frozen=True)
class Noise:
    """How one try at a step differs from another. Each number is in -1..1."""

    tilt: float  # of the hand at the grasp
    yaw: float  # of the block as it lands
    hover: float  # the height at which the way down begins
    swivel: float  # of the elbow


@lru_cache(maxsize=8192)  # a step is fitted several times, and seeding takes longer than most of a fit's arithmetic
def _noise(seed: int) -> Noise:
    return Noise(*np.random.default_rng(seed).uniform(-1, 1, len(fields(Noise))).tolist())


@dataclass(frozen=True)
class Choice:
    """How a step is done. Handed back to the skill in the real scene, it is tried first."""

    seed: int  # of the small variations between episodes
    grasp: int | None = None  # index among the skill's grasps
    spot: tuple[float, ...] = ()  # x, y, yaw and gripper opening of a landing on the table

    @classmethod
    def fresh(cls, rng: np.random.Generator) -> "Choice":
        """With a new seed, and nothing chosen yet."""
        return cls(int(rng.integers(2**31)))


@dataclass(frozen=True, eq=False)
class Spots:
    """S ways to put a block down."""

    centres: np.ndarray  # (S, 2) m
    yaws: np.ndarray  # (S,) rad off square
    openings: np.ndarray  # (S,) m to which the gripper opens there
    costs: np.ndarray  # (S,) the cheapest that fits is taken; 1 is worth about 30 cm of carrying

    def __getitem__(self, index: np.ndarray | np.integer) -> "Spots":
        return Spots(self.centres[index], self.yaws[index], self.openings[index], self.costs[index])

    def __add__(self, other: "Spots") -> "Spots":
        return Spots(
            np.concatenate([self.centres, other.centres]),
            np.concatenate([self.yaws, other.yaws]),
            np.concatenate([self.openings, other.openings]),
            np.concatenate([self.costs, other.costs]),
        )


@dataclass(frozen=True)
class Home:
    """Where a block has to end, so that the goal's facts about positions are true."""

    slot: int
    centre: tuple[float, float]  # m
    yaw: float  # rad off square
    after: int | None = None  # the slot of a neighbour that has to be at its own home first


@dataclass(frozen=True)
class Mishap:
    """A grasp that seemed to fit, but failed when it was carried out. It counts while the block stays where it was."""

    skill: str
    option: str
    pose: tuple[float, ...]  # (7,) of the block
    grasp: int  # as in `Choice`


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
    homes: tuple[Home, ...] = ()  # which the other blocks keep off
    unhidden: frozenset[int] = frozenset()  # blocks that the goal wants in view of the front camera
    mishaps: tuple[Mishap, ...] = ()  # of this episode so far
    tight: bool = False  # no plan was found with the usual grasps, so those that barely fit are tried too
    turns_follow: bool = False  # blocks will be turned after the `upcoming` steps, so the room for that stays free

    @property
    def slot(self) -> int:
        """Of the block that is acted on."""
        return self.step.blocks[0]

    @property
    def edge(self) -> float:
        """Of that block, in m."""
        return float(self.scene.sizes[self.slot])

    def squaring(self) -> "Request":
        """For a skill whose effect is an orientation: the block has to end square, whatever the goal says."""
        return replace(self, square=self.square | {self.slot})

    @property
    def noise(self) -> Noise:
        """It depends on the choice's seed alone."""
        return _noise(self.choice.seed)


@dataclass(frozen=True, eq=False)
class Fit:
    """A step that fits: its legs, and where it leaves the block."""

    legs: tuple[Leg, ...]
    grip: np.ndarray  # (4, 4) block to tool, while it is carried
    pose: np.ndarray  # (7,) of the block afterwards
    choice: Choice
    others: Mapping[int, np.ndarray] = field(default_factory=dict)  # the same, for other blocks that it may move

    def predict(self, scene: Scene, slot: int) -> Scene:
        """The scene after the step, if all goes as planned."""
        poses = scene.poses.copy()
        for moved, pose in {slot: self.pose, **self.others}.items():
            poses[moved] = pose
        last = self.legs[-1]
        opening = scene.sizes[slot] if last.touch == CARRIED else last.width
        return replace(scene, poses=poses, arm=last.arms[-1], fingers=scene.robot.gripper.joints(opening))


@dataclass(frozen=True)
class Blocked:
    """A step that doesn't fit. Each of `blockers` is a set of slots without which it would."""

    cause: str  # completes "(place a b) ...", with {} for the blocker
    blockers: tuple[frozenset[int], ...] = ()
    movable: tuple[int, ...] | None = None  # those of the step's own blocks that it helps to move; None: the usual
    ahead: int = 0  # 1 if it is the next step that doesn't fit, however this one is done


class Skill(ABC):
    """Something that the robot does to a block: its actions for the planner, its motion, its check and its words.

    A file in this package that defines a subclass adds a skill, and so does a plug-in. The rest of the product knows
    a skill only by what it says of itself here.
    """

    name: ClassVar[str]

    #: One or more PDDL `(:action ...)` in STRIPS. The first parameter is the block that is acted on. The types are
    #: `block`, `option`, `orientation` and `face`; the predicates are the facts and `actions.STATE_PREDICATES`.
    actions: ClassVar[str]
    #: How many of an action's first parameters make up the step: its blocks, then at most one option.
    step_parameters: ClassVar[int] = 1
    #: The words that a parameter of type `option` can be, such as the directions of a flip.
    options: ClassVar[tuple[str, ...]] = ()
    #: Of two plans that are equally short, the planner takes the one that begins with the lower rank.
    rank: ClassVar[int] = 100

    starts_holding: ClassVar[bool] = False  # the block is in the gripper before the step
    ends_holding: ClassVar[bool] = False  # it is afterwards, so the step has no destination
    grips: ClassVar[bool] = True  # False if the block is moved with the gripper shut
    turns: ClassVar[bool] = False  # each option is a quarter turn, a key of `orientations.TURNED`
    approaches: ClassVar[bool] = False  # the step's second block is one that the first is brought up to
    loosens: ClassVar[bool] = False  # it frees blocks that no grasp reaches; where they end is only a guess
    play_kind: ClassVar[str] = ""  # the entry of play's `mix` that it counts towards, if any
    colour: ClassVar[str] = "#2a9d9d"  # in the viewer's timeline

    @abstractmethod
    def fit(self, request: Request) -> Asking[Fit | Blocked]:
        """Find a way to do the step in this scene."""

    @abstractmethod
    def fault(self, request: Request, after: Scene) -> str:
        """Why the skill's effect is not true of the simulator's state `after` it, or '' if it is."""

    def stage(self, request: Request, step: Step, spots: Spots) -> Spots:
        """Say where `request` had best put its block down, given that this skill's `step` is the next to use it."""
        return spots

    def reserve(self, scene: Scene, spots: Spots) -> Spots:
        """Say where any block had better not be put down, while a step of this skill is still to come."""
        return spots

    def unable(self, robot: Robot, option: str) -> str:
        """Why this robot can never do the step with this option, or '' if it can. The planner then does without."""
        return ""

    def only_on_table(self, robot: Robot) -> bool:
        """Whether this robot can do the step only to a block that lies on the table, whatever `actions` allow."""
        return False

    def command(self, option: str) -> str:
        """The text that a policy is given, as `goal.action`: `flip left`."""
        return f"{self.name} {option}".strip()

    def sentence(self, blocks: Sequence[str], option: str) -> str:
        """The step in English, given the words for its `blocks`: `push the red block to the A block`."""
        return f"{self.name.replace('_', ' ')} {' to '.join(blocks)} {option}".strip()

    @cached_property
    def commands(self) -> tuple[str, ...]:
        """Every text that `command` gives."""
        return tuple(dict.fromkeys(self.command(option) for option in self.options or ("",)))

    @cached_property
    def achieves(self) -> frozenset[str]:
        """The names of the facts that its actions make true, other than where a block stands and how it is turned."""
        added = {atom.name for schema in read_actions(self.actions) for atom in schema.adds}
        return frozenset(added - STATE_PREDICATES.keys())
