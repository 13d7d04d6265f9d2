"""An episode's task text: the user's own, our plain wording, or one of many."""

from collections.abc import Sequence

from toyblocks.keys import keyed_rng
from toyblocks.tasks.language.wording import describe, paraphrase
from toyblocks.tasks.problem import Problem
from toyblocks.vecgen.rollout import Rollout


class Wording:
    def __init__(self, problems: Sequence[Problem], paraphrases: bool, seed: int) -> None:
        self._own_texts = {problem.name: problem.task for problem in problems if problem.task}
        self._paraphrases = paraphrases
        self._seed = seed

    def task(self, rollout: Rollout, render_pass: str, copy: int) -> str:
        """For one filming of `rollout`, whose blocks are as pictured. Held-out wordings are left for evaluation."""
        if rollout.problem in self._own_texts:
            return self._own_texts[rollout.problem]
        scene = rollout.scene
        if not self._paraphrases:
            return describe(rollout.goal, scene.blocks, start=scene)
        rng = keyed_rng(self._seed, rollout.problem, rollout.episode, "paraphrase", render_pass, copy)
        return paraphrase(rollout.goal, scene.blocks, rng, start=scene)
