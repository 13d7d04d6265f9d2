"""Play in one scene: a chain of episodes, each starting from the state in the last row of the one before."""

from collections.abc import Mapping
from dataclasses import replace

from toyblocks.keys import Key
from toyblocks.motion.queries import Asking
from toyblocks.planning.plan import Plan
from toyblocks.tasks.problem import NO_GOAL
from toyblocks.vecgen.episode import Episode, Label
from toyblocks.vecgen.play.goal_policy import GoalPolicy
from toyblocks.vecgen.rollout import Rollout
from toyblocks.vecgen.settings import ExecutionSettings
from toyblocks.world.scene import Scene

FAILURES_IN_A_ROW = 5  # after which a scene counts as unplayable


def play_chain(
    scene: Scene, label: Label, key: Key, execution: ExecutionSettings, goals: int, mix: Mapping[str, float]
) -> Asking[list[Rollout]]:
    """That many verified episodes, and the failed ones between them. If it gets stuck, all count as failed.

    After a failed goal the next starts from the same scene as it did, so the verified episodes join up.
    """
    policy, rollouts = GoalPolicy(mix), list[Rollout]()
    for link in range(goals):
        own = replace(label, episode=label.episode * goals + link, chain=label.episode)
        for tried in range(FAILURES_IN_A_ROW):
            chosen = yield from policy.choose(scene, (*key, link, tried))
            goal, plan = chosen or (NO_GOAL, Plan(failure="no skill in the mix fits anywhere"))
            episode = Episode(scene, goal, (*key, link, tried), execution)
            rollouts.append((yield from episode.run(own, plan)))
            if not rollouts[-1].failure:
                break
        else:
            return [one if one.failure else replace(one, failure="its chain got stuck later") for one in rollouts]
        policy.count(attempt.skill for attempt in rollouts[-1].attempts if not attempt.failed)
        scene = episode.recorder.last_row()
    return rollouts
