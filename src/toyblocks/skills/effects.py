"""The checks that skills which put a block down have in common."""

from toyblocks.skills.base import Request
from toyblocks.world import orientations
from toyblocks.world.facts import held_block, holds, stacking
from toyblocks.world.formulas import Fact
from toyblocks.world.scene import Scene


def support_of(scene: Scene, slot: int) -> int | None:
    """The slot of the block that this one stands on, if it stands on one."""
    below = stacking(scene)[slot]
    return int(below.argmax()) if below.any() else None


def stack_under(scene: Scene, slot: int) -> list[int]:
    """The block, and those under it from the top down."""
    below = support_of(scene, slot)
    return [slot] if below is None else [slot, *stack_under(scene, below)]


def landing_fault(request: Request, after: Scene, support: int | None, turn: str = "") -> str:
    """Why the block is not on `support` (None: the table) after a quarter `turn` or none, or '' if it is."""
    name = after.names[request.slot]
    if held_block(after) is not None:
        return "the block was not released"
    if not holds(Fact("on_table", (name,)) if support is None else Fact("on", (name, after.names[support])), after):
        return "the block missed its support"
    before = int(orientations.nearest(request.scene.poses[request.slot, 3:])[0])
    facing = Fact("ori_of", (name, orientations.NAMES[orientations.TURNED[turn][before] if turn else before]))
    if not holds(facing, after, strict=request.slot in request.square):
        return "the block ended in the wrong orientation"
    return ""
