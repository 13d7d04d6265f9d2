"""What the high level is taught of each frame. The blocks' true poses are used here, and nowhere else."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from toyblocks.dataset.columns import Columns
from toyblocks.dataset.layout import Row
from toyblocks.learning.high.design import HighDesign
from toyblocks.learning.high.inputs import finding_size
from toyblocks.learning.models.situations import Calibration
from toyblocks.learning.samples.demonstrations import POSE_SIZE, SIZES, Steps
from toyblocks.learning.samples.pointing import WINDOW_SECONDS
from toyblocks.learning.sight.views import Tensors
from toyblocks.poses import quat_to_matrix
from toyblocks.render.lenses import in_camera_frame
from toyblocks.skills.registry import skill_of
from toyblocks.world.blocks import Block
from toyblocks.world.clock import Clock
from toyblocks.world.glyphs import faces_with_glyph
from toyblocks.world.orientations import FACE_NORMALS, FACES

POSES = "scene.block_poses"
#: The columns that `frame_labels` reads.
KEYS = (POSES, SIZES, "goal.action", "plan.block", "plan.target", "plan.retract")

NONE = -1  # in place of an index
SPACING_SECONDS = 0.3  # between the frames that are learned from, except after a decision, where all are
ENDING_SECONDS = 0.2  # before a try's end, in which it counts as over
ENDED_SECONDS = 1.0  # after it, likewise
LIFTED = 0.2  # edges by which a block has risen once it is surely in the hand
BESIDE = 1.3  # edges from a block's centre, along the table, within which a target is told relative to that block
STACKED = 0.6  # edges by which a block's centre may miss the place on top of another
FACING = 0.25  # the least cosine between a face's normal and the way to the camera at which it shows


@dataclass(frozen=True)
class Cast:
    """An episode's task and blocks."""

    task: str
    blocks: tuple[Block, ...]
    glyph_faces: tuple[frozenset[str], ...]  # of each block
    sizes: tuple[float, ...]  # m

    @classmethod
    def of(cls, facts: Row) -> "Cast":
        blocks = tuple(map(Block, facts["blocks"], facts["glyphs"], facts["colours"]))
        faces = tuple(faces_with_glyph(block, facts.get("glyph_faces", "one")) for block in blocks)
        return cls(facts["task"], blocks, faces, tuple(facts["block_sizes"]))


def _indices(values: list[str], known: tuple[str, ...], count: int) -> np.ndarray:
    indices = [known.index(value) if value in known else NONE for value in values]
    return np.array(indices + [NONE] * (count - len(values)))


def _has_had_its_effect(columns: Columns, steps: Steps, centres: np.ndarray) -> np.ndarray:
    """(T,) whether the frame's skill has done its work, so that a low level may hand over at any moment."""
    rows = np.arange(len(centres))
    slots = columns["plan.block"]
    rise = (centres[rows, slots, 2] - centres[steps.try_start, slots, 2]) / columns[SIZES][rows, slots]
    lifts = np.array([bool(skill and skill.ends_holding) for skill in map(skill_of, columns["goal.action"])])
    return np.where(lifts, rise > LIFTED, columns["plan.retract"]) & ~columns["plan.failed"]


def _anchors(columns: Columns, commanded: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """(T,) the slot of the block that each frame's target is on or beside. A block that is carried is none."""
    away = (centres - columns["plan.target"][commanded, None]) / columns[SIZES].clip(min=1e-6)[..., None]
    is_near = (np.linalg.norm(away[..., :2], axis=2) < BESIDE) & (columns[SIZES] > 0)
    skills = list(map(skill_of, columns["goal.action"][commanded]))
    slots = columns["plan.block"][commanded]
    carries = np.array([bool(skill and skill.starts_holding) for skill in skills])
    is_near[carries, slots[carries]] = False
    nearest = np.where(is_near, np.linalg.norm(away, axis=2), np.inf).argmin(axis=1)
    return np.where(is_near.any(axis=1), nearest, NONE)


def _over(columns: Columns, steps: Steps, actions: np.ndarray, clock: Clock, count: int) -> np.ndarray:
    """(T, count) 1 where that action would be over if it were under way, 0 where not, and NONE if that is not known."""
    rows = np.arange(len(actions))
    try_end = np.searchsorted(steps.try_start, steps.try_start, side="right") - 1
    over = np.full((len(rows), count + 1), NONE, np.int8)  # the last column is that of an unknown action
    follows = (steps.try_start > 0) & (rows - steps.try_start < clock.frames(ENDED_SECONDS))
    over[rows[follows], actions[steps.try_start[follows] - 1]] = 1
    over[rows, actions] = (try_end - rows < clock.frames(ENDING_SECONDS)) & (try_end < rows[-1])
    return over[:, :count]


def frame_labels(design: HighDesign, cast: Cast, columns: Columns, clock: Clock) -> Columns:
    """For each frame of one episode, what does not depend on the camera. `is_sample` marks those to learn from."""
    steps = Steps(columns)
    length, slot_count = columns[SIZES].shape
    rows = np.arange(length)
    centres = columns[POSES].reshape(length, slot_count, POSE_SIZE)[..., :3]
    next_segment = np.minimum(steps.segment_end + 1, length - 1)
    commanded = np.where(_has_had_its_effect(columns, steps, centres), next_segment, rows)
    actions = _indices(columns["goal.action"].tolist(), design.actions, length)

    glyph_faces = np.zeros((slot_count, len(FACES)), bool)
    glyph_faces[: len(cast.blocks)] = [[face in faces for face in FACES] for faces in cast.glyph_faces]
    of_blocks = {
        # A glyph block has no colour, and that is the kind after the last colour.
        "kinds": _indices([block.colour for block in cast.blocks], (*design.colours, ""), slot_count),
        "glyphs": _indices([block.glyph for block in cast.blocks], design.glyphs, slot_count),
        "glyph_faces": glyph_faces,
    }
    since_decision = rows - steps.try_start
    is_decision = since_decision < clock.frames(WINDOW_SECONDS)
    return {key: np.broadcast_to(values, (length, *values.shape)) for key, values in of_blocks.items()} | {
        POSES: columns[POSES],
        SIZES: columns[SIZES],
        "action": actions[commanded],
        "over": _over(columns, steps, actions, clock, len(design.actions)),
        "slot": columns["plan.block"][commanded],
        "anchor": _anchors(columns, commanded, centres),
        "target": columns["plan.target"][commanded],
        "is_decision": is_decision,
        "is_sample": is_decision | (since_decision % max(clock.frames(SPACING_SECONDS), 1) == 0),
    }


@dataclass(frozen=True, eq=False)
class Labels(Tensors):
    """Of B frames with K slots, in the finder's pixels. Indices are NONE where they are not known."""

    in_picture: Tensor  # (B, K) false for an empty slot too
    centres: Tensor  # (B, K, 2)
    edges: Tensor  # (B, K)
    kinds: Tensor  # (B, K) as in `Reading`
    glyphs: Tensor  # (B, K) likewise
    traits: Tensor  # (B, K, TRAITS) likewise, with 0 or 1 for a logit
    actions: Tensor  # (B,) to do next
    over: Tensor  # (B, actions)
    slots: Tensor  # (B,) of the block to act on
    anchors: Tensor  # (B,) the slot of the block that the target is on or beside
    targets: Tensor  # (B, 2)


def _standing(centres: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """(B, K, 2) whether each block stands on another, and whether one stands on it."""
    tops = centres + sizes[..., None] * [0, 0, 1]
    misses = np.linalg.norm(centres[:, :, None] - tops[:, None], axis=3)
    is_on = (misses < STACKED * sizes[:, None]) & (sizes[..., None] > 0)
    return np.stack([is_on.any(axis=2), is_on.any(axis=1)], axis=2)


def labels_of(design: HighDesign, samples: Columns, camera: Calibration) -> Labels:
    """For rows of `frame_labels`, as that camera has them."""
    sizes = samples[SIZES]
    poses = samples[POSES].reshape(*sizes.shape, POSE_SIZE).astype(float)
    poses[sizes == 0, 3] = 1  # so that an empty slot has a rotation
    centres = poses[..., :3]
    rotations = quat_to_matrix(poses[..., 3:])
    pixels = np.nan_to_num(camera.pixels(centres))
    depths = in_camera_frame(centres, camera.pose[:, None])[..., 2]
    in_picture = (sizes > 0) & (depths > sizes) & ((pixels >= 0) & (pixels < finding_size(design))).all(axis=2)

    to_camera = camera.pose[:, None, :3] - centres
    cosines = (
        (to_camera[:, :, None] @ rotations)[:, :, 0] @ FACE_NORMALS.T / np.linalg.norm(to_camera, axis=2)[..., None]
    )
    is_turned_away = samples["glyph_faces"].any(axis=2) & ~((cosines > FACING) & samples["glyph_faces"]).any(axis=2)
    axes = rotations[..., 1:].reshape(*sizes.shape, -1)
    return Labels(
        in_picture=torch.from_numpy(in_picture),
        centres=torch.from_numpy(np.where(in_picture[..., None], pixels, 0)).float(),
        edges=torch.from_numpy(np.where(in_picture, camera.intrinsics[:, :1] * sizes / depths, 1)).float(),
        kinds=torch.from_numpy(samples["kinds"]),
        glyphs=torch.from_numpy(np.where(is_turned_away, len(design.glyphs), samples["glyphs"])),
        traits=torch.from_numpy(np.dstack([_standing(centres, sizes), axes])).float(),
        actions=torch.from_numpy(samples["action"]),
        over=torch.from_numpy(samples["over"]).float(),
        slots=torch.from_numpy(samples["slot"]).long(),
        anchors=torch.from_numpy(samples["anchor"]),
        targets=torch.from_numpy(camera.pixels(samples["target"][:, None])[:, 0]).float(),
    )
