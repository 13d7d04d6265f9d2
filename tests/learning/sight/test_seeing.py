"""A policy that sees, trained for a few seconds on a few scenes."""

import numpy as np
import pytest
import torch

from toyblocks.dataset.reading.reader import Dataset
from toyblocks.evaluation.evaluate import evaluate
from toyblocks.learning.models.policy import load_policy
from toyblocks.learning.settings import TrainSettings
from toyblocks.learning.training.image_course import ImageCourse
from toyblocks.learning.training.trainer import train

SETTINGS = TrainSettings(input="images", demonstrations=4, steps=400, batch_size=48, width=64, depth=3)
OF_A_REAL_ROBOT = ("observation.", "robot.velocity", "camera.", "goal.", "episode", "seed")


@pytest.fixture(scope="module")
def trained(seen, tmp_path_factory):
    train(seen, folder := tmp_path_factory.mktemp("trained"), SETTINGS)
    return folder


@pytest.fixture(scope="module")
def tried(seen, trained, watched, tmp_path_factory):
    policy = watched(load_policy(trained), OF_A_REAL_ROBOT)
    out = tmp_path_factory.mktemp("tried")
    return policy, evaluate(policy, seen, out, oracle="high", episodes=4, time_limit=7, videos=0)


def test_it_learns_to_stack_from_what_a_real_robot_has(tried):
    """In the scenes that it was shown: four demonstrations are too few for new ones."""
    policy, metrics = tried
    assert not policy.privileged
    assert metrics["skills"]["pick"]["successes"] >= 3
    assert metrics["successes"] >= 2


def test_its_actions_follow_from_the_pictures(trained, tried):
    observation = tried[0].observations[3]
    dark = {key: np.zeros_like(value) for key, value in observation.items() if key.startswith("observation.images.")}
    actions = load_policy(trained).infer(observation)["actions"]
    assert np.array_equal(load_policy(trained).infer(observation)["actions"], actions)
    assert np.abs(load_policy(trained).infer(observation | dark)["actions"] - actions).max() > 0.01


def test_true_poses_change_the_labels_and_nothing_that_the_eyes_are_given(seen, tmp_path):
    course = ImageCourse(Dataset(seen), SETTINGS, tmp_path)
    honest = course.batch(0)
    for key in ("scene.block_poses", "scene.block_sizes", "scene.table_height"):
        course._pools._samples[key] = np.roll(course._pools._samples[key], 60, axis=0)
    misled = course.batch(0)
    assert not torch.equal(honest.labels.positions, misled.labels.positions)
    for name, given in vars(honest.views).items():
        assert torch.equal(given, getattr(misled.views, name)), name
