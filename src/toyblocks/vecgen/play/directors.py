"""From a problem's `director` to the episodes of one start scene."""

import json

from toyblocks.keys import Key
from toyblocks.motion.queries import Asking
from toyblocks.tasks.problem import Problem
from toyblocks.vecgen.episode import Episode, Label
from toyblocks.vecgen.play.chains import play_chain
from toyblocks.vecgen.play.goal_policy import GoalPolicy
from toyblocks.vecgen.play.search import SearchDirector
from toyblocks.vecgen.rollout import Rollout
from toyblocks.vecgen.settings import ExecutionSettings
from toyblocks.world.scene import Scene


def goal_policy(problem: Problem) -> GoalPolicy:
    """A fresh policy for one chain of a play problem."""
    return GoalPolicy(json.loads(problem.director)["mix"], answerable=problem.glyph_start != "any")


def directed(
    problem: Problem, scene: Scene, label: Label, key: Key, execution: ExecutionSettings
) -> Asking[list[Rollout]]:
    """The last rollout is verified if and only if the scene has delivered all that it should."""
    settings = json.loads(problem.director)
    if settings.pop("kind") == "play":
        return (yield from play_chain(scene, label, key, execution, settings["goals"], goal_policy(problem)))
    episode = Episode(scene, problem.goal, key, execution)
    rollout = yield from SearchDirector(**settings).run(episode, label)
    return [rollout]
