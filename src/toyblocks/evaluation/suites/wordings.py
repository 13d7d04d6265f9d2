"""The task text that a policy is given, and the suite that changes it."""

from dataclasses import replace

from toyblocks.evaluation.suites.cases import Case
from toyblocks.evaluation.suites.changes import Change, Nominal
from toyblocks.keys import Key, keyed_rng
from toyblocks.render.look.schema import Look
from toyblocks.tasks.language.wording import describe, paraphrase
from toyblocks.world.formulas import Formula
from toyblocks.world.scene import Scene


def _held_out_paraphrase(goal: Formula, start: Scene, key: Key) -> str:
    return paraphrase(goal, start.blocks, keyed_rng(*key, "wording"), held_out=True, start=start)


def task_text(nominal: Nominal, goal: Formula, start: Scene, key: Key) -> str:
    """The user's own wording; or a paraphrase that no dataset has, if the data is paraphrased; or else our wording."""
    if nominal.problem.task:
        return nominal.problem.task
    if nominal.is_paraphrased:
        return _held_out_paraphrase(goal, start, key)
    return describe(goal, start.blocks, start=start)


class Paraphrases(Change):
    name = "paraphrases"

    def obstacle(self, nominal: Nominal) -> str:
        if nominal.is_paraphrased and not nominal.problem.task:
            return "with `dataset.paraphrases`, every suite gives held-out wordings already"
        return ""

    def changed_case(self, case: Case, nominal: Nominal, look: Look) -> Case:
        return replace(case, task=_held_out_paraphrase(case.goal, case.scene, case.key))
