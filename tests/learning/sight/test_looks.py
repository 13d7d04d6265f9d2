"""The geometry behind the eyes, against OpenCV and the dataset's own columns."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from toyblocks.dataset.reading.reader import Dataset
from toyblocks.learning.models.situations import (
    BLOCK_KEYS,
    COMMAND_KEYS,
    HAND_KEYS,
    Calibration,
    block_state,
    hand_state,
)
from toyblocks.learning.samples.demonstrations import Demonstrations, picture_size
from toyblocks.learning.samples.splits import select
from toyblocks.learning.settings import Design
from toyblocks.learning.sight import patches, sightings
from toyblocks.learning.sight.close_look import Clues
from toyblocks.learning.sight.grasp_sites import GraspMemory
from toyblocks.learning.sight.views import Spots, views_of


class Shown:
    """Every ninth frame of a dataset, as the eyes are given it."""

    def __init__(self, root):
        dataset = Dataset(root)
        calibration = [key for camera in dataset.cameras for key in Calibration.keys(camera)]
        keys = (*HAND_KEYS, *COMMAND_KEYS, *BLOCK_KEYS, *calibration, "plan.phase")
        self.all = Demonstrations(dataset, keys, select(dataset, None))
        rows = np.arange(0, len(self.all.try_start), 9)
        self.robot = dataset.robot
        self.columns = {key: values[rows] for key, values in self.all.columns.items()}
        self.pictures = np.array([[self.all.picture(row, camera) for camera in dataset.cameras] for row in rows])
        self.hand = hand_state(self.robot, self.columns)
        camera = Calibration.of(dataset.points_camera, self.columns)
        self.blocks = block_state(self.columns, camera, self.columns["scene.block_poses"])
        self.spots = Spots.of(self.columns["goal.action"])
        self.design = Design(actions=("pick",), cameras=dataset.cameras, size=picture_size(dataset), width=16, depth=1)

    def views(self, **changes):
        columns = self.columns | changes
        return views_of(self.design, self.robot, columns, self.pictures, self.hand, self.hand.tool, self.spots)


@pytest.fixture(scope="module")
def rigs(seen, lab):
    return {"seen": Shown(seen), "lab": Shown(lab)}


@pytest.mark.parametrize(("rig", "camera"), [("seen", "front"), ("seen", "wrist"), ("lab", "side")])
def test_a_patch_shows_what_opencv_projects_there(rigs, rig, camera):
    shown = rigs[rig]
    index = shown.design.cameras.index(camera)
    positions, _ = sightings.true_spots(shown.robot, shown.hand, shown.blocks, shown.spots)
    axes = np.random.default_rng(0).normal(0, 0.02, (len(positions), 2, 3))
    arguments = (torch.tensor(values, dtype=torch.float32) for values in (positions[:, None], axes))
    found, tones = patches.patches_of(shown.views(), index, *arguments, side=6)
    colours = found[:, 0] * patches.FLAT * tones[..., 3, None, None].exp() + tones[:, :, None, :3] / 4 + 0.5

    cells = np.dstack(np.meshgrid(*[np.linspace(-5 / 6, 5 / 6, 6)] * 2))
    compared = 0
    for spot, sample in enumerate(shown.spots.samples):
        pose, (fx, fy, cx, cy), distortion = (shown.columns[key][sample] for key in Calibration.keys(camera))
        points = (positions[spot] + cells @ axes[spot]).reshape(-1, 3)
        local = Rotation.from_quat(pose[3:], scalar_first=True).inv().apply(points - pose[:3])
        matrix = np.array([[fx, 0, cx - 0.5], [0, fy, cy - 0.5], [0, 0, 1]])  # OpenCV's pixels are centred on integers
        pixels = cv2.projectPoints(local, np.zeros(3), np.zeros(3), matrix, distortion)[0].reshape(6, 6, 2)
        picture = shown.pictures[sample, index] / np.float32(255)
        wanted = cv2.remap(picture, pixels.astype(np.float32), None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
        is_inside = ((pixels > -0.5) & (pixels < np.array(shown.design.size) - 0.5)).all(axis=2)
        is_inside &= local[:, 2].reshape(6, 6) > patches.NEAREST
        assert np.abs(colours[spot].numpy() - wanted * is_inside[..., None]).max() < 0.03
        compared += is_inside.sum()
    assert compared > 18 * len(positions)


@pytest.mark.parametrize("rig", ["seen", "lab"])
def test_each_spot_lies_between_two_of_its_candidates(rigs, rig):
    shown = rigs[rig]
    positions, _ = sightings.true_spots(shown.robot, shown.hand, shown.blocks, shown.spots)
    candidates = shown.views().candidates.numpy()
    spacing = np.linalg.norm(candidates[:, 1] - candidates[:, 0], axis=1)
    two_nearest = np.sort(np.linalg.norm(candidates - positions[:, None], axis=2))[:, :2]
    assert two_nearest.sum(axis=1) == pytest.approx(spacing, abs=2e-4)


def test_a_point_that_is_no_number_gives_a_ray_all_the_same(rigs):
    shown = rigs["lab"]
    views = shown.views(**{"goal.position_target": np.full((len(shown.pictures), 2), np.nan)})
    assert views.candidates.isfinite().all()


def test_a_mirror_changes_the_sign_of_the_mirrored_traits_alone(rigs):
    shown = rigs["seen"]
    mirror = np.diag([1.0, -1, 1, 1])
    blocks = shown.blocks
    mirrored_blocks = replace(
        blocks,
        block=mirror @ blocks.block @ mirror,
        target=blocks.target @ mirror[:3, :3],
        support=mirror[:3, :3] @ blocks.support @ mirror[:3, :3],
        others=blocks.others @ mirror[:3, :3],
    )
    mirrored_hand = replace(shown.hand, tool=mirror @ shown.hand.tool @ mirror)
    _, traits = sightings.true_spots(shown.robot, shown.hand, blocks, shown.spots)
    _, mirrored = sightings.true_spots(shown.robot, mirrored_hand, mirrored_blocks, shown.spots)
    assert np.abs(traits).max(axis=0).min() > 1e-4
    traits[:, sightings.MIRRORED] *= -1
    assert mirrored == pytest.approx(traits, abs=1e-6)


def test_clues_are_fitted_by_how_sure_each_is():
    """A line along x through the origin, and two planes across it, of which one is twice as sure."""
    along = torch.diag(torch.tensor([1.0, 0, 0]))
    points = torch.tensor([[[0.0, 0, 0], [0.1, 5, 5], [0.2, -3, 1]]])
    clues = Clues(points, torch.stack([torch.eye(3) - along, along, along])[None], torch.tensor([[0.5, 0.01, 0.02]]))
    assert clues.best_fit()[0].tolist() == pytest.approx([0.12, 0, 0], abs=1e-5)


@pytest.mark.parametrize(("rig", "stride"), [("seen", 1), ("seen", 3), ("lab", 1), ("lab", 10)])
def test_the_last_grasp_is_remembered_however_seldom_the_policy_looks(rigs, rig, stride):
    shown = rigs[rig]
    columns = shown.all.columns
    tools = shown.robot.tool_transform(columns["observation.state"][:, :-1])
    openings = columns["observation.state"][:, -1]
    for episode in np.unique(columns["episode_index"]):
        rows = np.flatnonzero(columns["episode_index"] == episode)
        lifting = rows[columns["plan.phase"][rows] == "lift"]
        landing = rows[columns["plan.phase"][rows] == "release"]
        memory = GraspMemory(tools[rows[0]], openings[rows[0]])
        for row in range(rows[0], landing[0], stride):
            site, is_of_this_try = memory.update(tools[row], openings[row], shown.all.try_start[row])
        assert not is_of_this_try
        assert site[2, 3] == pytest.approx(tools[lifting[0], 2, 3], abs=0.004)
