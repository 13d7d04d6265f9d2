"""One recorded episode: what the simulator did, and what each frame was for."""

from dataclasses import dataclass

import numpy as np

from toyblocks.world.formulas import Fact, Formula
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step


@dataclass(frozen=True, eq=False)
class Frames:
    """T rows at 25 Hz. Row t holds the state at t and the action that takes it to t + 1. Numbers are float32."""

    arm: np.ndarray  # (T, 7) rad
    fingers: np.ndarray  # (T, 2) m from the middle; their sum is the gripper's width
    velocity: np.ndarray  # (T, 8) joints in rad/s, then the width in m/s
    torque: np.ndarray  # (T, 7) N m at the joints, gravity's share included; zero in row 0
    block_poses: np.ndarray  # (T, N, 7)
    action: np.ndarray  # (T, 8) joint targets, then the width target
    phase: np.ndarray  # (T,) strings such as "descend"
    retract: np.ndarray  # (T,) booleans: the arm is backing away

    def __len__(self) -> int:
        return len(self.action)


@dataclass(frozen=True)
class Attempt:
    """One try at one step: the next `length` frames. The tries at a step share their `segment`."""

    skill: str  # "place"; an episode's last segment is "done"
    blocks: tuple[int, ...]  # slots of the blocks that the step names; the first is acted on
    option: str  # the step's last word if that is no block: "table", "left", "cw", or ""
    target: tuple[float, float, float]  # where the acted block's centre should end up
    state: tuple[Fact, ...]  # the symbolic state as the try begins
    segment: int
    attempt: int
    length: int
    failed: bool = False  # its effect did not come true
    recovery: bool = False  # it makes good a failed try
    interruption: str = ""  # "early", "miss" or "drop" if it was made to fail
    clearing: bool = False  # it is in the plan only to clear the way for another step

    def step(self, names: tuple[str, ...]) -> str:
        """The step in PDDL, such as `(place a b)`, for block `names` in slot order."""
        return Step(self.skill, () if self.skill == "done" else self.blocks, self.option).text(names)

    @property
    def action(self) -> str:
        """The text that a policy is given: `place`, `flip left`."""
        return Step(self.skill, self.blocks, self.option).action


@dataclass(frozen=True, eq=False)
class Rollout:
    """An episode. Resetting the simulator to `scene` and sending `frames.action` repeats it bit for bit."""

    problem: str
    episode: int  # among the problem's episodes; in play they count on through the chains
    draw: int  # which start scene of that episode; each failure moves on to the next
    split: str  # "train" or "validation"
    goal: Formula
    scene: Scene
    frames: Frames  # empty if the planner gave up on the start scene
    attempts: tuple[Attempt, ...]
    retries: int = 0
    replans: int = 0
    misses: tuple[str, ...] = ()  # the action text of each try that failed, rewound ones included
    failure: str = ""  # a short reason, the same for all failures of a kind; "" if verified
    detail: str = ""  # the particulars of the failure
    chain: int | None = None  # in play, which of the problem's scenes it is from
    outcome: str = ""  # how a search ended: "found", "gave up", "ran out of budget" or "failed to turn a block"

    @property
    def order(self) -> int:
        """Which of the problem's `episodes` it helps to deliver: in play, those count scenes."""
        return self.episode if self.chain is None else self.chain

    @property
    def name(self) -> str:
        """Unique among an experiment's verified rollouts."""
        return f"{self.problem}/{self.episode}"

    @property
    def attempt_index(self) -> np.ndarray:
        """(T,) each frame's index into `attempts`."""
        return np.repeat(np.arange(len(self.attempts)), [attempt.length for attempt in self.attempts])

    @property
    def acted_block(self) -> np.ndarray:
        """(T,) the slot of the block being acted on."""
        return np.array([attempt.blocks[0] for attempt in self.attempts], dtype=int)[self.attempt_index]
