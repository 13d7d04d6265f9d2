"""The checks that skills which put a block down have in common."""

from toyblocks.skills.base import Request
from toyblocks.world import orientations
from toyblocks.world.facts import held_block, on_table, stacking
from toyblocks.world.predicates import SQUARE_ANGLE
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
    slot = request.slot
    if held_block(after) is not None:
        return "the block was not released"
    is_supported = on_table(after)[slot] if support is None else stacking(after, strict=True)[slot, support]
    if not is_supported:
        return "the block missed its support"
    expected, _ = orientations.nearest(request.scene.poses[slot, 3:])
    if turn:
        expected = orientations.TURNED[turn][expected]
    found, off_square = orientations.nearest(after.poses[slot, 3:])
    is_askew = slot in request.square and off_square >= SQUARE_ANGLE
    if found != expected or is_askew:
        return "the block ended in the wrong orientation"
    return ""
