"""From rollouts and the CPU time that they took to the figures of one part of the benchmark."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from toyblocks.skills.registry import SKILLS
from toyblocks.vecgen.rollout import Rollout
from toyblocks.world.steps import DONE

DISTURBED = 0.005  # m by which a block that is not acted on counts as moved


def _disturbs_a_block(rollout: Rollout) -> bool:
    centres = np.delete(rollout.frames.block_poses[..., :3], np.unique(rollout.acted_block), axis=1)
    return bool((np.linalg.norm(centres - centres[0], axis=2) >= DISTURBED).any())


def _as_key(text: str) -> str:
    return re.sub(r"\W+", "_", text)


@dataclass
class Tally:
    """Counts over the rollouts of one task."""

    # CPU seconds.
    planning_cpu: float = 0.0  # of first plans; play and search have none, for they plan as they go
    rollout_cpu: float = 0.0
    physics_cpu: float = 0.0  # of the baseline
    physics_seconds: float = 0.0  # of demonstration that the baseline stepped through

    # Of all rollouts.
    attempted: int = 0
    interrupted_grasps: int = 0
    failures: Counter[str] = field(default_factory=Counter)  # by reason
    worked: Counter[str] = field(default_factory=Counter)  # tries, by command
    missed: Counter[str] = field(default_factory=Counter)

    # Of the verified ones.
    verified: int = 0
    first_try: int = 0
    with_clearing: int = 0
    undisturbed: int = 0
    recovered_grasps: int = 0
    demonstrated_seconds: float = 0.0
    places: int = 0
    pick_place_seconds: float = 0.0

    def add(self, rollout: Rollout) -> None:
        successes = [tried for tried in rollout.attempts if not tried.failed and tried.skill != DONE]
        interruptions = sum(bool(tried.interruption) for tried in rollout.attempts)
        self.attempted += 1
        self.interrupted_grasps += interruptions
        self.worked.update(tried.action for tried in successes)
        self.missed.update(rollout.misses)
        if rollout.failure:
            self.failures[rollout.failure] += 1
            return
        self.verified += 1
        self.first_try += rollout.retries == rollout.replans == 0
        self.with_clearing += any(tried.clearing for tried in successes)
        self.undisturbed += not _disturbs_a_block(rollout)
        self.recovered_grasps += interruptions
        self.demonstrated_seconds += rollout.seconds
        for tried in successes:
            skill = SKILLS[tried.skill]
            self.places += skill.starts_holding
            if skill.starts_holding or skill.ends_holding:
                self.pick_place_seconds += rollout.scene.clock.seconds(tried.length)

    def figures(self, plans_ahead: bool) -> dict[str, float]:
        """`plans_ahead` says whether planning has a stage of its own, whose share of the time is then given."""
        our_cpu = self.planning_cpu + self.rollout_cpu
        verified = max(self.verified, 1)
        our_speed = self.demonstrated_seconds / our_cpu
        physics_speed = self.physics_seconds / self.physics_cpu if self.physics_cpu else 0.0
        figures = {
            "attempted": self.attempted,
            "yield": self.verified / self.attempted,
            "first_try": self.first_try / self.attempted,
            "with_clearing": self.with_clearing / verified,
            "undisturbed": self.undisturbed / verified,
            "episode_seconds": self.demonstrated_seconds / verified,
            "real_time_factor": our_speed,
            "physics_real_time_factor": physics_speed,
            "execution_vs_physics": our_speed / physics_speed if physics_speed else 0.0,
        }
        if plans_ahead:
            figures["planning_share"] = self.planning_cpu / our_cpu
        if self.places:
            figures["pick_place_seconds"] = self.pick_place_seconds / self.places
        if self.interrupted_grasps:
            figures["interrupted"] = self.interrupted_grasps
            figures["recovered"] = self.recovered_grasps / self.interrupted_grasps
        for command, count in sorted(self.worked.items()):
            # A lower bound: a step that missed twice counts as two that missed once.
            figures[f"first_attempt_{_as_key(command)}"] = 1 - self.missed[command] / count
        for reason, count in self.failures.most_common():
            figures[f"failed_{_as_key(reason)}"] = count
        return figures
