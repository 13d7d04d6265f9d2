"""One recorded episode: what the simulator did, and what each frame was for."""

from dataclasses import dataclass

import numpy as np

from toyblocks.robots import Robot
from toyblocks.skills.registry import SKILLS
from toyblocks.world.formulas import Fact, Formula
from toyblocks.world.scene import Scene
from toyblocks.world.steps import DONE, Step


@dataclass(frozen=True, eq=False)
class Frames:
    """T rows, one for each tick, of a robot with J arm joints. Numbers are float32.

    Row t holds the state at t, and the action that takes it to t + 1.
    """

    arm: np.ndarray  # (T, J) rad
    fingers: np.ndarray  # (T, F) the gripper's own joints
    velocity: np.ndarray  # (T, J + 1) joints in rad/s, then the opening in m/s
    torque: np.ndarray  # (T, J) N m at the joints, gravity's share included; zero in row 0
    block_poses: np.ndarray  # (T, N, 7)
    action: np.ndarray  # (T, J + 1) joint targets, then the opening's target
    phase: np.ndarray  # (T,) strings such as "descend"
    retract: np.ndarray  # (T,) booleans: the arm is backing away

    def __len__(self) -> int:
        return len(self.action)

    def opening(self, robot: Robot) -> np.ndarray:
        """(T,) m between the pads."""
        return robot.gripper.opening(self.fingers)


@dataclass(frozen=True)
class Attempt:
    """One try at one step: the next `length` frames. The tries at a step share their `segment`."""

    skill: str  # "place"; an episode's last segment is "done"
    blocks: tuple[int, ...]  # slots of the blocks that the step names; the first is acted on
    option: str  # the step's last word if that is no block: "table", "left", "blue_bin", or ""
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
        blocks = () if self.skill == DONE else self.blocks
        return Step(self.skill, blocks, self.option).text(names)

    @property
    def action(self) -> str:
        """The text that a policy is given: `place`, `flip left`."""
        if self.skill in SKILLS:
            return SKILLS[self.skill].command(self.option)
        return f"{self.skill} {self.option}".strip()  # `done`, or the skill of a plug-in that isn't installed here


@dataclass(frozen=True, eq=False)
class Rollout:
    """An episode. `replay(scene, frames.action)` repeats it bit for bit."""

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
    def seconds(self) -> float:
        return self.scene.clock.seconds(len(self.frames))

    @property
    def attempt_index(self) -> np.ndarray:
        """(T,) each frame's index into `attempts`."""
        return np.repeat(np.arange(len(self.attempts)), [attempt.length for attempt in self.attempts])

    @property
    def acted_block(self) -> np.ndarray:
        """(T,) the slot of the block being acted on."""
        return np.array([attempt.blocks[0] for attempt in self.attempts], dtype=int)[self.attempt_index]
