"""Place: put the held block on another or on the table, from the grasp as it really is."""

from collections.abc import Sequence

from toyblocks.motion.queries import Asking
from toyblocks.skills.base import Blocked, Fit, Request, Skill
from toyblocks.skills.common.effects import landing_fault
from toyblocks.skills.common.grasps import present_grasp
from toyblocks.skills.common.transfer import Transfer
from toyblocks.world.scene import Scene
from toyblocks.world.steps import TABLE, Step


def destination(step: Step) -> int | None:
    """The slot that a place step lands on; None for the table."""
    return step.blocks[1] if len(step.blocks) > 1 else None


class Place(Skill):
    name = "place"
    actions = """
        (:action place-on-table
          :parameters (?a - block ?table - option)
          :precondition (holding ?a)
          :effect (and (on_table ?a) (clear ?a) (centred ?a) (square ?a) (handempty) (not (holding ?a))))

        (:action place-on-block
          :parameters (?a - block ?b - block)
          :precondition (and (holding ?a) (clear ?b))
          :effect (and (on ?a ?b) (clear ?a) (centred ?a) (square ?a) (handempty)
                       (not (holding ?a)) (not (clear ?b))))
    """
    step_parameters = 2
    options = (TABLE,)
    rank = 2
    starts_holding = True
    play_kind = "pick_place"  # the pick is counted with its place
    colour = "#3a9d5d"

    def command(self, option: str) -> str:
        """A policy is told where by a point, not by a word."""
        return self.name

    def sentence(self, blocks: Sequence[str], option: str) -> str:
        if len(blocks) > 1:
            return f"place {blocks[0]} on {blocks[1]}"
        if option == TABLE:
            return f"place {blocks[0]} on the table"
        return f"place {blocks[0]} in the {option.replace('_', ' ')}"

    def fit(self, request: Request) -> Asking[Fit | Blocked]:
        return Transfer(request, present_grasp(request), destination(request.step), held=True).search()

    def fault(self, request: Request, after: Scene) -> str:
        return landing_fault(request, after, destination(request.step))
