"""What a suite is: one change to a nominal case, which knows when it would change nothing."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from toyblocks.evaluation.suites.cases import Case
from toyblocks.keys import Key, keyed_rng
from toyblocks.render.look.draws import draw_look
from toyblocks.render.look.schema import Look
from toyblocks.skills.common.grasps import hover_height
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.problem import Problem
from toyblocks.world.formulas import Formula, blocks_in, facts_in
from toyblocks.world.scene import Scene

type Range = tuple[float, float]


@dataclass(frozen=True, eq=False)
class Nominal:
    """What the nominal cases of one problem are drawn from."""

    problem: Problem
    physics: PhysicsSettings  # with the problem's own ranges in it
    is_paraphrased: bool  # whether the data's task texts are paraphrases


class Change:
    """A suite's one change. It acts on the problem before a scene is drawn, or on the case afterwards."""

    name = ""

    def obstacle(self, nominal: Nominal) -> str:
        """Why it would change nothing of this problem's cases, or ''."""
        return ""

    def unseen_by(self, cameras: Sequence[str], look: Look) -> str:
        """Why a policy that looks through these cameras would not notice it, or ''."""
        return ""

    def changed_problem(self, nominal: Nominal, key: Key) -> Problem:
        return nominal.problem

    def changed_case(self, case: Case, nominal: Nominal, look: Look) -> Case:
        """`look` is the one that the case's was drawn from."""
        return case

    def rng(self, key: Key) -> np.random.Generator:
        return keyed_rng(*key, self.name)


def draw_from(ranges: Sequence[Range], rng: np.random.Generator) -> float:
    """A number from one of the ranges, each of which is as likely."""
    low, high = ranges[int(rng.integers(len(ranges)))]
    return float(rng.uniform(low, high))


def stacked_count(goal: Formula) -> int:
    """How many blocks the goal can put on top of a first."""
    return len({fact.blocks[0] for fact in facts_in(goal) if fact.predicate.stacks})


def framed(look: Look, key: Key, scene: Scene, goal: Formula, size: tuple[int, int]) -> Look:
    """The look, drawn. No trajectory is known yet, so cameras keep in view the blocks and the room to stack them."""
    top_centre = scene.table_height + (stacked_count(goal) + 0.5) * scene.sizes.max()
    raised = scene.poses.copy()
    raised[[scene.slot(name) for name in blocks_in(goal)], 2] = top_centre + hover_height(scene.robot)
    return draw_look(look, (*key, "look"), scene, np.stack([scene.poses, raised]), size)
