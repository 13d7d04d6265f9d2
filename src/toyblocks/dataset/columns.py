"""The per-frame columns: their types in LeRobot's `features` and in Arrow, and the way between Arrow and NumPy."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from toyblocks.dataset.settings import ActionSpace
from toyblocks.robots import Robot

#: An entry of `features` in meta/info.json.
type Feature = dict[str, Any]
#: An episode's columns by name: NumPy arrays (T,) or (T, n), or Arrow arrays.
type Columns = dict[str, Any]

POSITION = ("x", "y", "z")
POSE = (*POSITION, "qw", "qx", "qy", "qz")
_FINGER_PAIR = ("left", "right")


def vector(*names: str) -> Feature:
    """A float32 column with one name for each dimension."""
    return {"dtype": "float32", "shape": [len(names)], "names": list(names)}


def scalars(dtype: str, *keys: str) -> dict[str, Feature]:
    """Columns of one value a frame, by key."""
    return {key: {"dtype": dtype, "shape": [1], "names": None} for key in keys}


BOOKKEEPING = {
    **scalars("float32", "timestamp"),
    **scalars("int64", "frame_index", "episode_index", "index", "task_index"),
}
LANGUAGE = scalars("language", "language_persistent", "language_events")


def _joint_names(robot: Robot) -> list[str]:
    return [f"joint{index + 1}" for index in range(robot.joint_count)]


def _finger_names(robot: Robot) -> Iterable[str]:
    count = robot.gripper.joint_count
    if count == len(_FINGER_PAIR):
        return _FINGER_PAIR
    return [f"gripper_joint{index + 1}" for index in range(count)]


def state_feature(robot: Robot) -> Feature:
    """The arm's joints, then the gripper's opening."""
    return vector(*_joint_names(robot), "gripper")


def _command_features(robot: Robot) -> dict[str, Feature]:
    joint_steps = [f"d_{joint}" for joint in _joint_names(robot)]
    return {
        "command.joint_position": state_feature(robot),
        "command.joint_delta": vector(*joint_steps, "gripper"),
        "command.tool_pose": vector(*POSE, "gripper"),
        "command.tool_delta": vector("dx", "dy", "dz", "rx", "ry", "rz", "gripper"),
    }


def action_feature(robot: Robot, space: ActionSpace) -> dict[str, Feature]:
    return {"action": _command_features(robot)[f"command.{space}"]}


def recorded_features(robot: Robot, slots: int, cameras: Iterable[str]) -> dict[str, Feature]:
    """What the simulator and the renderer recorded, for scenes of up to `slots` blocks. Labels follow from it."""
    block_poses = [f"block{slot}_{part}" for slot in range(slots) for part in POSE]
    features = {
        "observation.state": state_feature(robot),
        "command.joint_position": state_feature(robot),
        "robot.velocity": state_feature(robot),
        "robot.torque": vector(*_joint_names(robot)),
        "robot.fingers": vector(*_finger_names(robot)),
        "scene.block_poses": vector(*block_poses),
    }
    for camera in cameras:
        features[f"camera.{camera}.pose"] = vector(*POSE)
        features[f"camera.{camera}.intrinsics"] = vector("fx", "fy", "cx", "cy")
        features[f"camera.{camera}.distortion"] = vector("k1", "k2", "p1", "p2", "k3")
    return features | scalars("string", "plan.phase") | scalars("bool", "plan.retract", "goal.visible")


def label_features(robot: Robot) -> dict[str, Feature]:
    """What annotation adds, besides LANGUAGE."""
    derived_commands = _command_features(robot)
    del derived_commands["command.joint_position"]
    return {
        **derived_commands,
        "robot.tool_pose": vector(*POSE),
        **scalars("string", "plan.step", "plan.skill", "plan.state", "goal.action"),
        **scalars("int64", "plan.block", "plan.segment", "plan.attempt"),
        **scalars("bool", "plan.done", "plan.failed", "plan.recovery", "plan.clearing", "plan.wander"),
        "plan.target": vector(*POSITION),
        "goal.position": vector("u", "v"),
        "goal.position_target": vector("u", "v"),
    }


def keys_of(features: Mapping[str, Feature], *dtypes: str) -> list[str]:
    return [key for key, feature in features.items() if feature["dtype"] in dtypes]


def numeric_spans(features: Mapping[str, Feature]) -> dict[str, slice]:
    """Where each column that has statistics lies in the matrix that `numbers` makes."""
    spans = {}
    start = 0
    for key in keys_of(features, "float32", "int64", "bool"):
        stop = start + features[key]["shape"][0]
        spans[key] = slice(start, stop)
        start = stop
    return spans


def _language_type(key: str) -> pa.DataType:
    fields = [pa.field(name, pa.string()) for name in ("role", "content", "style")]
    if key == "language_persistent":
        fields.append(pa.field("timestamp", pa.float32()))
    fields.append(pa.field("camera", pa.string()))
    fields.append(pa.field("tool_calls", pa.list_(pa.string())))
    return pa.list_(pa.struct(fields))


def arrow_type(key: str, feature: Feature) -> pa.DataType:
    if feature["dtype"] == "language":
        return _language_type(key)
    element = pa.type_for_alias(feature["dtype"])
    (size,) = feature["shape"]
    return element if size == 1 else pa.list_(element, size)


def arrow_schema(features: Mapping[str, Feature]) -> pa.Schema:
    """The schema of the data files, which hold every feature but the videos."""
    fields = [(key, arrow_type(key, feature)) for key, feature in features.items() if feature["dtype"] != "video"]
    return pa.schema(fields)


def _to_array(values: Any, kind: pa.DataType) -> pa.Array:
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    flat = np.ravel(values)
    if pa.types.is_fixed_size_list(kind):
        return pa.FixedSizeListArray.from_arrays(flat.astype(np.float32), type=kind)
    return pa.array(flat, kind)


def to_table(columns: Columns, schema: pa.Schema) -> pa.Table:
    arrays = [_to_array(columns[field.name], field.type) for field in schema]
    return pa.Table.from_arrays(arrays, schema=schema)


def to_numpy(table: pa.Table, key: str) -> np.ndarray:
    """A column that is no language column, as (T,) or (T, n)."""
    chunks = table[key]
    column = chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()
    if pa.types.is_fixed_size_list(column.type) or pa.types.is_list(column.type):
        return column.flatten().to_numpy(zero_copy_only=False).reshape(len(table), -1)
    values = column.to_numpy(zero_copy_only=False)
    return values.astype(str) if values.dtype == object else values


def numbers(table: pa.Table, keys: Iterable[str]) -> np.ndarray:
    """(T, D) float64: the numeric columns `keys` side by side."""
    return np.vstack([to_numpy(table, key).T for key in keys], dtype=float).T
