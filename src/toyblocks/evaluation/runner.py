"""The closed loop: batches of cases, an agent, and a file for each episode as soon as it ends."""

from collections.abc import Callable, Iterable, Iterator
from itertools import batched
from pathlib import Path

from toyblocks.evaluation.env.trial import Trial, step
from toyblocks.evaluation.policies.agents import Agent
from toyblocks.evaluation.policies.models import PolicyError
from toyblocks.evaluation.results.attempts import Motion
from toyblocks.evaluation.results.failures import failed_states
from toyblocks.evaluation.results.metrics import Result, measure
from toyblocks.evaluation.results.records import write_record
from toyblocks.evaluation.suites.cases import Case
from toyblocks.sim.mujoco_batch import MujocoSimulator


def play(cases: Iterable[Case], agent: Agent, batch_size: int) -> Iterator[Trial]:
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
            which = f"episode {running[0].case.name}" + " and its batch" * (len(running) > 1)
            raise PolicyError(f"At step {running[0].steps} of {which}: {error}") from error.__cause__


def run_cases(cases: Iterable[Case], agent: Agent, batch_size: int, path: Callable[[Case], Path]) -> Iterator[Result]:
    """Play, measure and store each case."""
    for trial in play(cases, agent, batch_size):
        case = trial.case
        motion = Motion(case.scene, case.goal, trial.trace, trial.knocked)
        attempts = motion.attempts() if (named := agent.attempts(trial)) is None else named
        result = measure(trial, motion, attempts, agent.divergence(trial))
        failures = [] if result.success else failed_states(case, motion, attempts, trial.ticks)
        write_record(path(case), trial, result, failures)
        yield result
