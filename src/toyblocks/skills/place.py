"""Place: put the held block on another or on the table, from the grasp as it really is."""

from toyblocks.motion.queries import Asking
from toyblocks.skills.base import Blocked, Fit, Request, Skill
from toyblocks.skills.effects import landing_fault
from toyblocks.skills.grasps import present_grasp
from toyblocks.skills.transfer import Transfer
from toyblocks.world.scene import Scene
from toyblocks.world.steps import Step


def destination(step: Step) -> int | None:
    """The slot that a place step lands on; None for the table."""
    return step.blocks[1] if len(step.blocks) > 1 else None


class Place(Skill):
    name = "place"
    words = 2

    def fit(self, request: Request) -> Asking[Fit | Blocked]:
        return Transfer(request, present_grasp(request), destination(request.step), held=True).search()

    def fault(self, request: Request, after: Scene) -> str:
        return landing_fault(request, after, destination(request.step))
