"""A dataset's episode, and its stored form: recorded columns, and a row of facts in `episodes.parquet`.

Every label follows from these, and so does an exact replay.
"""

import json
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from toyblocks.dataset.columns import POSE, Columns, to_numpy
from toyblocks.dataset.layout import Row
from toyblocks.render.shots import Shot, Track
from toyblocks.vecgen.rollout import Frames, Rollout
from toyblocks.vecgen.storage import header_of, rollout_from
from toyblocks.world.blocks import Block
from toyblocks.world.formulas import Fact, Formula, renamed
from toyblocks.world.scene import Scene


@dataclass(frozen=True, eq=False)
class Episode:
    """One filming of a rollout. Block names, goal and task are those of the pictures, after any swap."""

    rollout: Rollout
    shot: Shot
    task: str
    render_pass: str = ""  # "" without video
    copy: int = 0

    def __len__(self) -> int:
        return len(self.rollout.frames)

    @property
    def scene(self) -> Scene:
        """The exact start."""
        return self.rollout.scene

    @property
    def goal(self) -> Formula:
        return self.rollout.goal

    @property
    def actions(self) -> np.ndarray:
        """(T, J + 1) float32: the joint and opening targets that `replay` takes, whichever space `action` is in."""
        return self.rollout.frames.action

    @property
    def chain(self) -> str:
        """Shared by the play episodes that follow on from each other in one filming; "" outside play."""
        if self.rollout.chain is None:
            return ""
        filming = f"/{self.render_pass}/{self.copy}" if self.render_pass else ""
        return f"{self.rollout.problem}/{self.rollout.chain}{filming}"

    @property
    def look(self) -> dict[str, Any]:
        """The look that was drawn, as the values of a look file."""
        return self.shot.look


_TEXT = pa.string()
_WHOLE = pa.int64()
_REAL = pa.float64()

#: The columns of episodes.parquet, beside `episode_index` and `checksums`. A new fact is one more line here.
FACTS: dict[str, tuple[pa.DataType, Callable[[Episode], Any]]] = {
    "problem": (_TEXT, lambda episode: episode.rollout.problem),
    "rollout": (_TEXT, lambda episode: episode.rollout.name),
    "pass": (_TEXT, lambda episode: episode.render_pass),
    "copy": (_WHOLE, lambda episode: episode.copy),
    "split": (_TEXT, lambda episode: episode.rollout.split),
    "task": (_TEXT, lambda episode: episode.task),
    "goal": (_TEXT, lambda episode: str(episode.goal)),
    "blocks": (pa.list_(_TEXT), lambda episode: list(episode.scene.names)),
    "glyphs": (pa.list_(_TEXT), lambda episode: [block.glyph for block in episode.scene.blocks]),
    "colours": (pa.list_(_TEXT), lambda episode: [block.colour for block in episode.scene.blocks]),
    "block_sizes": (pa.list_(_REAL), lambda episode: episode.scene.sizes.tolist()),
    "glyph_faces": (_TEXT, lambda episode: episode.scene.glyph_faces),
    "regions": (_TEXT, lambda episode: json.dumps([region.to_json() for region in episode.scene.regions])),
    "table_height": (_REAL, lambda episode: float(episode.scene.table_height)),
    "friction": (_REAL, lambda episode: float(episode.scene.friction)),
    "retries": (_WHOLE, lambda episode: episode.rollout.retries),
    "replans": (_WHOLE, lambda episode: episode.rollout.replans),
    "chain": (_TEXT, lambda episode: episode.chain),
    "outcome": (_TEXT, lambda episode: episode.rollout.outcome),
    "scene": (_TEXT, lambda episode: json.dumps(episode.scene.to_json())),
    "look": (_TEXT, lambda episode: json.dumps(episode.look)),
    # The rest of the rollout's header, so whatever a rollout gains is stored and read back with no change here.
    "record": (_TEXT, lambda episode: json.dumps(header_of(episode.rollout) | {"scene": None})),
}
_FACT_TYPES = {key: kind for key, (kind, _) in FACTS.items()}
FACTS_SCHEMA = pa.schema({"episode_index": _WHOLE, **_FACT_TYPES, "checksums": _TEXT})
#: The facts that are stored and follow from no other, so that only a checksum can tell if they change.
CHECKSUMMED_FACTS = ("task", "scene", "look", "record")


def facts_of(episode: Episode) -> Row:
    return {key: read(episode) for key, (_, read) in FACTS.items()}


def fact_checksums(facts: Row) -> dict[str, int]:
    """CRC-32 of each of CHECKSUMMED_FACTS."""
    return {key: zlib.crc32(facts[key].encode()) for key in CHECKSUMMED_FACTS}


def recorded_columns(episode: Episode, slots: int) -> Columns:
    """The columns of `columns.recorded_features`."""
    frames = episode.rollout.frames
    opening = episode.scene.robot.gripper.opening(frames.fingers)
    empty_slots = slots - len(episode.scene.blocks)
    block_poses = np.pad(frames.block_poses, [(0, 0), (0, empty_slots), (0, 0)])
    columns = {
        "observation.state": np.column_stack([frames.arm, opening]),
        "command.joint_position": frames.action,
        "robot.velocity": frames.velocity,
        "robot.torque": frames.torque,
        "robot.fingers": frames.fingers,
        "scene.block_poses": block_poses.reshape(len(frames), -1),
        "plan.phase": frames.phase,
        "plan.retract": frames.retract,
        "goal.visible": episode.shot.visible,
    }
    for camera, track in episode.shot.cameras.items():
        columns[f"camera.{camera}.pose"] = track.poses
        columns[f"camera.{camera}.intrinsics"] = np.tile(track.intrinsics, (len(frames), 1))
        columns[f"camera.{camera}.distortion"] = np.tile(track.distortion, (len(frames), 1))
    return columns


def _content(values: np.ndarray) -> bytes:
    is_text = values.dtype.kind == "U"
    return "\n".join(values).encode() if is_text else values.astype("<f4").tobytes()


def column_checksums(columns: Columns) -> dict[str, int]:
    """CRC-32 of each column: of its lines of text, or of its values as float32."""
    return {key: zlib.crc32(_content(values)) for key, values in columns.items()}


def cameras_in(keys: Iterable[str]) -> list[str]:
    """The cameras that have columns among `keys`."""
    return [key.split(".")[1] for key in keys if key.startswith("camera.") and key.endswith(".pose")]


def _stored_track(rows: pa.Table, camera: str) -> Track:
    poses = to_numpy(rows, f"camera.{camera}.pose")
    intrinsics = to_numpy(rows, f"camera.{camera}.intrinsics")[0]
    if f"camera.{camera}.distortion" not in rows.column_names:  # format 1
        return Track(poses, intrinsics)
    return Track(poses, intrinsics, distortion=to_numpy(rows, f"camera.{camera}.distortion")[0])


def _stored_frames(rows: pa.Table, blocks: int) -> Frames:
    slots = to_numpy(rows, "scene.block_poses").reshape(len(rows), -1, len(POSE))
    return Frames(
        arm=to_numpy(rows, "observation.state")[:, :-1],
        fingers=to_numpy(rows, "robot.fingers").reshape(len(rows), -1),
        velocity=to_numpy(rows, "robot.velocity"),
        torque=to_numpy(rows, "robot.torque"),
        block_poses=slots[:, :blocks],
        action=to_numpy(rows, "command.joint_position"),
        phase=to_numpy(rows, "plan.phase"),
        retract=to_numpy(rows, "plan.retract"),
    )


def restore(facts: Row, rows: pa.Table, points_camera: str) -> Episode:
    """The episode that `facts_of` and `recorded_columns` stored."""
    scene = json.loads(facts["scene"])
    header = json.loads(facts["record"]) | {"scene": scene}
    rollout = rollout_from(header, _stored_frames(rows, len(scene["blocks"])))
    shot = Shot(
        episode=rollout.episode,
        blocks=rollout.scene.blocks,
        look=json.loads(facts["look"]),
        visible=to_numpy(rows, "goal.visible"),
        cameras={camera: _stored_track(rows, camera) for camera in cameras_in(rows.column_names)},
        points_camera=points_camera,
    )
    return Episode(rollout, shot, facts["task"], facts["pass"], facts["copy"])


def with_blocks(rollout: Rollout, blocks: tuple[Block, ...]) -> Rollout:
    """The same motion with other blocks in its slots. The goal and the states speak of the new ones."""
    if blocks == rollout.scene.blocks:
        return rollout
    new_names = {old: block.name for old, block in zip(rollout.scene.names, blocks, strict=True)}
    attempts = []
    for tried in rollout.attempts:
        state = [renamed(fact, new_names) for fact in tried.state]
        attempts.append(replace(tried, state=tuple(fact for fact in state if isinstance(fact, Fact))))
    scene = replace(rollout.scene, blocks=blocks)
    return replace(rollout, goal=renamed(rollout.goal, new_names), scene=scene, attempts=tuple(attempts))
