"""Play in one scene: a chain of episodes, each starting from the state in the last row of the one before."""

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
    scene: Scene, label: Label, key: Key, execution: ExecutionSettings, goals: int, policy: GoalPolicy
) -> Asking[list[Rollout]]:
    """That many verified episodes, and the failed ones between them. If it gets stuck, all count as failed.

    After a failed goal the next starts from the same scene as it did, so the verified episodes join up.
    """
    rollouts: list[Rollout] = []
    for link in range(goals):
        link_label = replace(label, episode=label.episode * goals + link, chain=label.episode)
        for tried in range(FAILURES_IN_A_ROW):
            link_key = (*key, link, tried)
            chosen = yield from policy.choose(scene, link_key)
            goal, plan = chosen or (NO_GOAL, Plan(failure="no skill in the mix fits anywhere"))
            episode = Episode(scene, goal, link_key, execution)
            rollout = yield from episode.run(link_label, plan)
            rollouts.append(rollout)
            if not rollout.failure:
                break
        else:
            return [replace(earlier, failure=earlier.failure or "its chain got stuck later") for earlier in rollouts]
        policy.count(attempt.skill for attempt in rollout.attempts if not attempt.failed)
        scene = episode.recorder.last_row()
    return rollouts
