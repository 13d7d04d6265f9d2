"""A robot, as everything else sees it: plain numbers, read once from its maker's model."""

from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic import TypeAdapter

from toyblocks.poses import transform
from toyblocks.robots.arm import Arm
from toyblocks.robots.gripper import Gripper
from toyblocks.robots.links import Visual
from toyblocks.robots.workspace import Workspace
from toyblocks.storage.digests import digest


@dataclass(frozen=True, eq=False, repr=False)
class Robot:
    """An arm of J joints, a gripper of G, and where they work. An action is J joint angles, then the opening."""

    name: str
    arm: Arm
    gripper: Gripper
    workspace: Workspace
    title: str  # for people to read
    credit: str  # whose models these are, and under which licence
    # That of a built-in robot, which is all that stored data names. Any other, or a changed copy, is stored whole.
    revision: ClassVar[int] = 0

    def __repr__(self) -> str:
        return f"Robot({self.name!r})"

    def __hash__(self) -> int:
        return hash(self.digest)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Robot) and self.digest == other.digest

    @cached_property
    def description(self) -> dict[str, Any]:
        """All of it, as plain values that survive JSON bit for bit."""
        return adapter().dump_python(self)

    @cached_property
    def digest(self) -> str:
        return digest(self.description)

    @cached_property
    def looks_digest(self) -> str:
        """A hash of what pictures of the robot depend on: its links, and how they stand at home."""
        description = self.description
        links = [description[part]["links"] for part in ("arm", "gripper")]
        return digest(links, self.arm.home.tolist(), self.gripper.max_opening)

    def as_revision(self, revision: int) -> "Robot":
        """A copy that is marked as this revision of a built-in robot."""
        marked = replace(self)
        object.__setattr__(marked, "revision", revision)
        return marked

    def to_json(self) -> dict[str, Any]:
        """What `robot_from_json` needs to give this robot back, on any machine."""
        if self.revision:
            return {"name": self.name, "revision": self.revision}
        return {"name": self.name, "description": self.description}

    @property
    def joint_count(self) -> int:
        return self.arm.joint_count

    @property
    def action_size(self) -> int:
        return self.arm.joint_count + 1

    @property
    def simulated_joint_count(self) -> int:
        """J + G: what comes before the blocks in the simulator's positions and velocities."""
        return self.arm.joint_count + self.gripper.joint_count

    @property
    def home_fingers(self) -> np.ndarray:
        """(G,) the gripper's joints when it is wide open."""
        return self.gripper.joints(self.gripper.max_opening)

    @cached_property
    def link_names(self) -> tuple[str, ...]:
        """The arm's links from its base on, then the gripper's."""
        return tuple(link.name for link in (*self.arm.links, *self.gripper.links))

    @property
    def hand_link(self) -> int:
        """The index of the gripper's base among the links. Those after it are the gripper's moving parts."""
        return len(self.arm.links)

    @property
    def visuals(self) -> tuple[tuple[Visual, ...], ...]:
        """What is drawn for each link, which may be nothing."""
        return tuple(link.visuals for link in (*self.arm.links, *self.gripper.links))

    @cached_property
    def tool_to_last_link(self) -> np.ndarray:
        """(4, 4)"""
        return self.gripper.links[0].origin @ transform(np.eye(3), self.gripper.tool)

    def tool_transform(self, arm: ArrayLike) -> np.ndarray:
        """Tool to base (..., 4, 4) for joint angles (..., J). The tool's z is along the fingers, and y across them."""
        last_link = self.arm.frames(arm)[-1]
        return last_link.reshape(-1, 4).dot(self.tool_to_last_link).reshape(last_link.shape)

    def link_transforms(self, arm: ArrayLike, fingers: np.ndarray) -> np.ndarray:
        """Link to base (..., L, 4, 4) in the order of `link_names`, for joints (..., J) and the gripper's (..., G)."""
        arm_frames = self.arm.frames(arm)
        hand = arm_frames[-1] @ self.gripper.links[0].origin
        frames = [np.eye(4), *arm_frames, *self.gripper.frames(hand, fingers)]
        return np.stack(np.broadcast_arrays(*frames), axis=-3)


@cache
def adapter() -> TypeAdapter[Robot]:
    """Turns a robot into plain values, and those back into a robot."""
    return TypeAdapter(Robot)
