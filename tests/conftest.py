import os

# One thread each, as in the workflow's jobs; set before NumPy is imported.
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np
import pytest
from hypothesis import settings

from toyblocks.poses import axis_rotation, matrix_to_quat
from toyblocks.tasks.problem import Problem
from toyblocks.world import orientations
from toyblocks.world.blocks import blocks_from_names
from toyblocks.world.formulas import And, Fact, Not
from toyblocks.world.scene import Scene

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def stacking_problems():
    return [
        Problem("red_on_green", blocks_from_names(["red", "green", "a", "7"]), Fact("on", ("red", "green"))),
        Problem("k_on_blue", blocks_from_names(["k", "blue", "yellow"]), Fact("on", ("k", "blue"))),
    ]


@pytest.fixture(scope="session")
def rollouts(stacking_problems):
    """Two verified episodes each of a problem with four blocks and of one with three."""
    from toyblocks.vecgen.generation.episodes import generate

    return [rollout for problem in stacking_problems for rollout in generate(problem, 2)]


@pytest.fixture(scope="session")
def built():
    """Makes a scene from name=(x, y[, degrees of yaw[, orientation]]), or name="the block that it stands on"."""

    def build(size=0.04, table_height=0.0, friction=0.5, **places):
        poses = {}
        for name, place in places.items():
            if isinstance(place, str):
                poses[name] = poses[place] + [0, 0, size - 5e-6, 0, 0, 0, 0]
                continue
            x, y, yaw, orientation = (*place, *(0, "o1")[len(place) - 2 :])
            rotation = axis_rotation(2, np.radians(yaw)) @ orientations.MATRICES[orientations.NAMES.index(orientation)]
            poses[name] = np.array([x, y, table_height + size / 2 - 5e-6, *matrix_to_quat(rotation)])
        blocks, sizes = blocks_from_names(list(poses)), np.full(len(poses), size)
        return Scene(blocks, sizes, np.array(list(poses.values())), table_height, friction)

    return build


@pytest.fixture(scope="session")
def goal():
    """Makes a conjunction from facts such as "on a b" or "not clear a"."""

    def literal(text):
        head, *args = text.split()
        return Not(literal(" ".join(args))) if head == "not" else Fact(head, tuple(args))

    return lambda *texts: And(tuple(map(literal, texts)))


@pytest.fixture(scope="session")
def pursue():
    """Runs one episode from a given scene."""
    from toyblocks.vecgen.engine import Engine
    from toyblocks.vecgen.episode import Episode, Label
    from toyblocks.vecgen.settings import ExecutionSettings

    def run(scene, goal, fault=None, seed=0, **settings):
        episode = Episode(scene, goal, (seed,), ExecutionSettings(**settings), fault)
        return Engine().run([episode.run(Label("built", 0, 0, "train"))])[0]

    return run
