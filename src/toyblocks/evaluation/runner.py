"""The closed loop: an agent plays batches of cases, and each episode is measured as soon as it ends."""

from collections.abc import Iterable, Iterator
from itertools import batched

from toyblocks.evaluation.env.trial import Trial, step
from toyblocks.evaluation.policies.agents import Agent
from toyblocks.evaluation.policies.models import PolicyError
from toyblocks.evaluation.results.attempts import MotionAnalysis
from toyblocks.evaluation.results.failures import failed_states
from toyblocks.evaluation.results.metrics import measure
from toyblocks.evaluation.results.records import Record
from toyblocks.evaluation.suites.cases import Case
from toyblocks.sim.mujoco_batch import MujocoSimulator


def _play(cases: Iterable[Case], agent: Agent, batch_size: int) -> Iterator[Trial]:
    """Each trial, as it ends. A batch begins together, because policies with a memory reset all its rows at once."""
    simulator = MujocoSimulator()
    for batch in batched(cases, batch_size if agent.batched else 1):
        running = [Trial(case, simulator, env, agent.space) for env, case in enumerate(batch)]
        try:
            agent.begin(running)
            while running:
                step(simulator, dict(zip(running, agent.act(running), strict=True)))
                yield from (trial for trial in running if trial.outcome)
                running = [trial for trial in running if not trial.outcome]
        except PolicyError as error:
            first = running[0]
            others = " and its batch" if len(running) > 1 else ""
            place = f"At step {first.steps} of episode {first.case.name}{others}"
            raise PolicyError(f"{place}: {error}") from error.__cause__


def run_cases(cases: Iterable[Case], agent: Agent, batch_size: int) -> Iterator[Record]:
    """Play and measure each case. They come in the order in which they end."""
    for trial in _play(cases, agent, batch_size):
        case = trial.case
        motion = MotionAnalysis(case.scene, case.goal, trial.trace, trial.strikes)
        tries = agent.tries(trial)
        if tries is None:
            tries = motion.tries()
        result = measure(trial, motion, tries, agent.divergence(trial))
        failures = [] if result.success else failed_states(case, motion, tries, trial.ticks)
        yield Record(trial, agent.cameras, result, tries, failures)
