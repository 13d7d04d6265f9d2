import numpy as np
import pytest
import torch

from toyblocks import Dataset, Renderer, read_episode
from toyblocks.learning.high import labels
from toyblocks.learning.high.augmentation import shifted
from toyblocks.learning.high.course import HighCourse
from toyblocks.learning.high.inputs import finder_camera
from toyblocks.learning.high.labels import NONE, Cast, frame_labels, labels_of
from toyblocks.learning.models.situations import Calibration
from toyblocks.learning.samples.demonstrations import read_columns
from toyblocks.learning.samples.splits import select
from toyblocks.learning.settings import TrainSettings
from toyblocks.render.look.schema import Look
from toyblocks.world.clock import Clock
from toyblocks.world.facts import stacking

FIRST_BLOCK = 3  # in a mask


@pytest.fixture(scope="module")
def course(seen, tmp_path_factory):
    return HighCourse(Dataset(seen), TrainSettings(demonstrations=5), tmp_path_factory.mktemp("scratch"))


@pytest.fixture(scope="module")
def episodes(seen, course):
    """Each episode's columns, with the labels of all its frames."""
    dataset = Dataset(seen)
    design = course.description.design
    keys = (*labels.KEYS, *Calibration.keys("front"), "plan.step", "goal.position", "goal.position_target")
    return [
        columns | frame_labels(design, Cast.of(stored.facts), columns, Clock(dataset.fps))
        for stored, columns in read_columns(dataset, keys, select(dataset, None))
    ]


def test_the_next_command_is_taught_from_when_a_skill_has_had_its_effect(course, episodes):
    actions = course.description.design.actions
    for episode in episodes:
        taught = np.array(actions)[episode["action"]]
        recorded = episode["goal.action"]
        assert (taught == recorded)[episode["is_decision"]].all()
        assert taught[episode["plan.done"]].tolist() == ["place", "done", "done"]
        assert set(taught[episode["plan.retract"] & (recorded == "place")]) == {"done"}
        pick_is_over = episode["over"][:, actions.index("pick")]
        place_begins = np.argmax(recorded == "place")
        assert (pick_is_over[: place_begins - 2] == 0).all()
        assert (pick_is_over[place_begins - 2 : place_begins + 5] == 1).all()


def test_a_target_is_told_by_the_block_that_the_plan_puts_it_on(seen, episodes):
    supports = set()
    for index, episode in enumerate(episodes):
        names = read_episode(seen, index).scene.names
        row = np.argmax(episode["goal.action"] == "place")
        *_, support = episode["plan.step"][row].strip("()").split()
        assert episode["anchor"][row] == (NONE if support == "table" else names.index(support))
        assert episode["anchor"][0] == episode["slot"][0]
        supports.add(support == "table")
    assert supports == {True, False}


def test_blocks_are_labelled_where_the_renderer_draws_them(seen, course, episodes):
    design = course.description.design
    hits = []
    for index, episode in enumerate(episodes):
        recorded = read_episode(seen, index)
        scene = recorded.scene
        renderer = Renderer(scene, Look.model_validate(recorded.look), cameras=["front"], size=design.size)
        renderer.render(scene.arm, scene.fingers, scene.poses, frame=0)
        _, mask = renderer.views["front"].labels()
        first = {key: values[:1].copy() for key, values in episode.items()}
        camera = finder_camera(design, first, design.size)
        masks, camera = shifted(design, mask[None, ..., None], camera, np.random.default_rng(index))

        taught = labels_of(design, first, camera)
        for slot in taught.in_picture[0].nonzero()[:, 0].tolist():
            column, row = taught.centres[0, slot].int()
            hits.append(masks[0, row, column, 0] == FIRST_BLOCK + slot)
        is_on = stacking(scene)
        standing = np.column_stack([is_on.any(axis=1), is_on.any(axis=0)])
        assert np.array_equal(taught.traits[0, : len(standing), :2], standing)
        colours = [(*design.colours, "")[kind] for kind in taught.kinds[0, : len(standing)]]
        assert colours == [block.colour for block in scene.blocks]
    assert np.mean(hits) > 0.8  # a few are behind others


def test_true_poses_change_the_labels_and_no_input(course, monkeypatch):
    honest = course.batch(0)
    samples = course._pools._samples
    for key in (labels.POSES, "scene.block_sizes", "target", "slot", "kinds", "glyphs"):
        monkeypatch.setitem(samples, key, np.roll(samples[key], 30, axis=0))
    misled = course.batch(0)
    assert not torch.equal(honest.labels.centres, misled.labels.centres)
    for name, given in vars(honest.inputs).items():
        assert torch.equal(given, getattr(misled.inputs, name)), name
