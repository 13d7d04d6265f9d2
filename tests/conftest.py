import os

# One thread each, as in the workflow's jobs; set before NumPy is imported.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from hypothesis import settings

from toyblocks.tasks.problem import Problem
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.formulas import Fact

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def rollouts():
    """Two verified episodes each of a problem with four blocks and of one with three."""
    from toyblocks.vecgen.generate import generate

    problems = [
        Problem("red_on_green", blocks_from_names(["red", "green", "a", "7"]), Fact("on", ("red", "green"))),
        Problem("k_on_blue", blocks_from_names(["k", "blue", "yellow"]), Fact("on", ("k", "blue"))),
    ]
    return [rollout for problem in problems for rollout in generate(problem, 2)]
