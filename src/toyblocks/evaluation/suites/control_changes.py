"""The suites that change how actions reach the robot, and what happens while it works."""

from dataclasses import replace

from toyblocks.evaluation.suites.cases import Case
from toyblocks.evaluation.suites.changes import Change, Nominal
from toyblocks.experiment.evaluation import MAX_SECONDS
from toyblocks.render.look.schema import Look

SLOW_PERIOD = 2  # ticks
LATENCY_SECONDS = 0.12
KNOCK_SECONDS = 30  # more time, for doing some of the work again


class ControlRate(Change):
    name = "control_rate"

    def changed_case(self, case: Case, nominal: Nominal, look: Look) -> Case:
        return replace(case, period=SLOW_PERIOD)


class Latency(Change):
    name = "latency"

    def changed_case(self, case: Case, nominal: Nominal, look: Look) -> Case:
        return replace(case, latency=case.scene.clock.frames(LATENCY_SECONDS))


class Knock(Change):
    name = "knock"

    def changed_case(self, case: Case, nominal: Nominal, look: Look) -> Case:
        clock = case.scene.clock
        return replace(case, knock=True, steps=min(case.steps + clock.frames(KNOCK_SECONDS), clock.frames(MAX_SECONDS)))
