"""What carries a block: another block, the table or the hand."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from toyblocks.world.formulas import Condition, Fact, Formula, Or
from toyblocks.world.predicates import HAND, TABLE, English, Offset, Predicate
from toyblocks.world.scene import Scene

CONTACT_GAP = 0.004  # m of height within which two faces count as touching
STRICT_OVERHANG = 0.25  # of the lower block's edge, between the centres
LOOSE_OVERHANG = 0.5
GRIP_SLACK = 0.003  # m between the gripper's opening and the edge of a block that it holds
GRIP_REACH = 0.7  # of an edge, from between the pads to the centre of a block that they hold


def stacking(scene: Scene, strict: bool = False) -> np.ndarray:
    """(N, N) booleans: whether block i stands on block j."""
    gap = scene.poses[:, None, :3] - scene.poses[None, :, :3]
    touching = np.abs(gap[..., 2] - (scene.sizes[:, None] + scene.sizes) / 2) < CONTACT_GAP
    overhang = STRICT_OVERHANG if strict else LOOSE_OVERHANG
    return touching & (np.hypot(gap[..., 0], gap[..., 1]) < overhang * scene.sizes)


def on_table(scene: Scene) -> np.ndarray:
    """(N,) booleans: whether each block lies on the table, be that in a zone or a bin."""
    workspace = scene.robot.workspace
    centres = scene.poses[:, :2]
    over_table = ((centres > workspace.table_lower) & (centres < workspace.table_upper)).all(axis=1)
    bottoms = scene.poses[:, 2] - scene.sizes / 2
    return over_table & (np.abs(bottoms - scene.table_height) < CONTACT_GAP)


def held_block(scene: Scene) -> int | None:
    """The slot of the block that the fingers are closed on, if any."""
    opening = scene.opening
    fits_opening = np.abs(opening - scene.sizes) < GRIP_SLACK
    if not fits_opening.any():
        return None
    tool = scene.robot.tool_transform(scene.arm)
    between_pads = tool[:3, :3] @ scene.robot.gripper.grip_centre(opening) + tool[:3, 3]
    distances = np.linalg.norm(scene.poses[:, :3] - between_pads, axis=1)
    slot = int(distances.argmin())
    return slot if fits_opening[slot] and distances[slot] < GRIP_REACH * scene.sizes[slot] else None


class On(Predicate):
    name = "on"
    arguments = ("block", "block")
    english = English(
        "{0} is on {1}",
        "put {0} on {1}",
        "take {0} off {1}",
        also=("{1} is under {0}", "cover {1} with {0}"),
        also_undo=("take {0} from {1}",),
    )
    is_relation = False
    stacks = True

    def holds(self, fact: Fact, scene: Scene, strict: bool) -> bool:
        upper, lower = map(scene.slot, fact.args)
        return stacking(scene, strict)[upper, lower]

    def supports(self, fact: Fact) -> Mapping[str, str]:
        upper, lower = fact.args
        return {upper: lower}

    def offsets(self, fact: Fact, wanted: bool) -> tuple[Offset, ...]:
        if not wanted:
            return ()
        return tuple(Offset(axis, one, other, 0) for axis in (0, 1) for one, other in (fact.args, fact.args[::-1]))


class OnTable(Predicate):
    name = "on_table"
    arguments = ("block",)
    english = English(
        "{0} is on the table",
        "put {0} on the table",
        also_undo=("take {0} off the table", "take {0} from the table", "put {0} on something"),
    )
    is_relation = False

    def holds(self, fact: Fact, scene: Scene, strict: bool) -> bool:
        return on_table(scene)[scene.slot(fact.args[0])]

    def supports(self, fact: Fact) -> Mapping[str, str]:
        return {fact.args[0]: TABLE}

    def spelt_out(self, fact: Fact, wanted: bool, names: Sequence[str]) -> Formula | None:
        (block,) = fact.args
        return None if wanted else Or(tuple(Fact(On.name, (block, lower)) for lower in names if lower != block))


class Clear(Predicate):
    name = "clear"
    arguments = ("block",)
    english = English(
        "{0} is clear",
        "clear the top of {0}",
        "put something on {0}",
        also=("nothing is on {0}", "take everything off {0}"),
    )
    is_relation = False

    def holds(self, fact: Fact, scene: Scene, strict: bool) -> bool:
        return not stacking(scene)[:, scene.slot(fact.args[0])].any()

    def uncovered(self, fact: Fact) -> tuple[str, ...]:
        return fact.args

    def spelt_out(self, fact: Fact, wanted: bool, names: Sequence[str]) -> Formula | None:
        (block,) = fact.args
        return None if wanted else Or(tuple(Fact(On.name, (upper, block)) for upper in names if upper != block))


class Holding(Predicate):
    """It describes states only: a goal is judged with every block released."""

    name = "holding"
    arguments = ("block",)
    english = English("{0} is in the gripper", "pick up {0}")
    in_goals = False
    is_relation = False

    def holds(self, fact: Fact, scene: Scene, strict: bool) -> bool:
        return held_block(scene) == scene.slot(fact.args[0])

    def supports(self, fact: Fact) -> Mapping[str, str]:
        return {fact.args[0]: HAND}

    def uncovered(self, fact: Fact) -> tuple[str, ...]:
        return fact.args

    def conflict(self, fact: Fact, others: Collection[Condition]) -> str | None:
        for other in others:
            if isinstance(other, Fact) and other.name == self.name and other != fact:
                return f"{other} and {fact} contradict each other: the gripper holds one block"
        return None
