from dataclasses import replace

import numpy as np
import pytest

from toyblocks.keys import keyed_rng
from toyblocks.motion.routing import route
from toyblocks.motion.timing import Momentum
from toyblocks.poses import quat_to_matrix
from toyblocks.robots import load_robot
from toyblocks.sim.replay import replay
from toyblocks.skills.base import Blocked, Choice, Fit, Request
from toyblocks.skills.registry import SKILLS
from toyblocks.vecgen.engine import Engine
from toyblocks.world.facts import holds
from toyblocks.world.orientations import NAMES, TURNED, TURNS
from toyblocks.world.steps import Step

CORNERS = [(0.03, 0.2, -0.05), (0.05, 0.9, 0.05), (0.03, 0.9, 0.05), (0.05, 0.2, -0.05)]


def steps(rollout):
    assert (rollout.failure, rollout.misses) == ("", ())
    return [attempt.step(rollout.scene.names) for attempt in rollout.attempts[:-1]]


@pytest.mark.parametrize(("size", "friction", "height"), CORNERS)
@pytest.mark.parametrize("way", TURNS)
def test_each_turn_works_at_the_ends_of_the_ranges(built, goal, pursue, way, size, friction, height):
    scene = built(size, height, friction, a=(0.52, 0.08, 20, "o7"))
    rollout = pursue(scene, goal(f"ori_of a {NAMES[TURNED[way][6]]}"))
    assert steps(rollout) == [f"({'rotate' if 'cw' in way else 'flip'} a {way})"]
    before, after = quat_to_matrix(built(a=(0, 0, 0, "o7")).poses[0, 3:]), rollout.frames.block_poses[-1, 0]
    assert np.allclose(quat_to_matrix(after[3:]), TURNS[way] @ before, atol=0.15)
    assert np.linalg.norm(after[:3] - rollout.attempts[0].target) < 0.012


@pytest.mark.parametrize("way", ["left", "backward"])
def test_a_flipped_block_is_let_go_before_it_touches_the_table(built, goal, pursue, way):
    scene = replace(
        built(a=(0.52, 0.08)), fps=100, robot=load_robot("ur5e_robotiq"), arm=np.zeros(0), fingers=np.zeros(0)
    )
    rollout = pursue(scene, goal(f"ori_of a {NAMES[TURNED[way][0]]}"))
    frames = rollout.frames
    is_squeezed = (frames.phase == "release") & (frames.action[:, -1] < 0.03)
    assert steps(rollout) == [f"(flip a {way})"]
    assert frames.block_poses[is_squeezed, 0, 2].min() > 0.0202


def test_a_block_is_turned_on_top_of_its_stack(built, goal, pursue):
    scene = built(b=(0.5, 0, 28), a="b")
    rollout = pursue(scene, goal("on a b", "face_up a five"))
    assert steps(rollout) == ["(flip a left)"]
    assert holds(goal("ori_of a o20"), replace(scene, poses=rollout.frames.block_poses[-1]))


@pytest.mark.parametrize(("support", "expected"), [(-5, -5), (25, 8)])
@pytest.mark.parametrize("extra", [(), ("ori_of a o1",)])
def test_a_block_is_stacked_the_same_way_whatever_the_goal(built, goal, pursue, extra, support, expected):
    scene = built(a=(0.4, -0.1), b=(0.55, 0.1, support))
    w, _, _, z = pursue(scene, goal("on a b", *extra)).frames.block_poses[-1, 0, 3:]
    assert np.degrees(2 * np.arctan(z / w)) == pytest.approx(expected, abs=3)


@pytest.mark.parametrize(("size", "friction", "height"), CORNERS)
def test_a_pushed_block_slides_up_to_the_other(built, goal, pursue, size, friction, height):
    rollout = pursue(built(size, height, friction, a=(0.5, -0.1), b=(0.5, 0.03)), goal("next_to a b"))
    poses = rollout.frames.block_poses
    assert steps(rollout) == ["(push a b)"]
    assert np.ptp(poses[:, 0, 2]) < 0.003 and np.ptp(poses[:, 1, :3], axis=0).max() < 0.002


def test_blocks_are_lined_up_to_be_pushed_into_a_row(built, goal, pursue):
    scene = built(a=(0.38, -0.2, 25), b=(0.52, 0.02, -20), c=(0.62, 0.22, 10))
    done = steps(pursue(scene, goal("next_to a b", "next_to b c")))
    assert sum(step.startswith("(push") for step in done) == 2 and len(done) == 6


@pytest.mark.parametrize(
    "step", [Step("pick", (0,)), Step("place", (0, 1)), Step("flip", (0,), "left"), Step("rotate", (0,), "cw"),
             Step("push", (0, 1)), Step("shove", (0,))],
)  # fmt: skip
def test_no_skill_passes_its_check_when_nothing_happened(built, step):
    scene = built(a=(0.4, -0.1), b=(0.55, 0.1))
    assert SKILLS[step.skill].fault(Request(scene, step, Choice(0)), replace(scene))


def test_a_wedged_block_is_taken_by_a_tight_grasp(built):
    """Its neighbours leave 21 mm on every side, and a finger is 15 mm thick."""
    scene = built(a=(0.5, 0), b=(0.5, 0.0615), c=(0.5615, 0), d=(0.5, -0.0615), e=(0.4385, 0))
    request = Request(scene, Step("pick", (0,)), Choice(0))
    usual, tight = Engine().run(SKILLS["pick"].fit(one) for one in (request, replace(request, tight=True)))
    assert isinstance(usual, Blocked) and isinstance(tight, Fit)
    (path,) = Engine().run([route(scene, 0, Momentum(scene.last_action), tight.legs, tight.grip, 1, keyed_rng(0))])
    moved = replay(scene, path.actions).block_poses[-1, :, :3] - scene.poses[:, :3]
    assert moved[0, 2] > 0.05 and np.abs(moved[1:]).max() < 0.001


def test_a_block_under_an_overhang_is_not_lifted_into_it(built):
    scene = built(a=(0.5, 0), b=(0.5, 0.043), c="b")
    scene.poses[2, 1] -= 0.008
    scene.poses[2, 2] += 0.001
    request = Request(scene, Step("pick", (0,)), Choice(0))
    (answer,) = Engine().run([SKILLS["pick"].fit(request)])
    assert isinstance(answer, Blocked) and frozenset({2}) in answer.blockers
