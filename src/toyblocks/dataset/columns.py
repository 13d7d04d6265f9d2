"""The per-frame columns: their types in LeRobot's `features` and in Arrow, and the way between Arrow and NumPy."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from toyblocks.dataset.settings import ActionSpace

#: An entry of `features` in meta/info.json.
type Feature = dict[str, Any]
#: An episode's columns by name: NumPy arrays (T,) or (T, n), or Arrow arrays.
type Columns = dict[str, Any]

JOINTS = tuple(f"joint{number}" for number in range(1, 8))
POSITION = ("x", "y", "z")
POSE = (*POSITION, "qw", "qx", "qy", "qz")


def _vector(*names: str) -> Feature:
    return {"dtype": "float32", "shape": [len(names)], "names": list(names)}


def _scalars(dtype: str, *keys: str) -> dict[str, Feature]:
    return {key: {"dtype": dtype, "shape": [1], "names": None} for key in keys}


BOOKKEEPING = _scalars("float32", "timestamp") | _scalars(
    "int64", "frame_index", "episode_index", "index", "task_index"
)
LANGUAGE = _scalars("language", "language_persistent", "language_events")
_COMMANDS = {
    "command.joint_position": _vector(*JOINTS, "gripper"),
    "command.joint_delta": _vector(*(f"d_{joint}" for joint in JOINTS), "gripper"),
    "command.tool_pose": _vector(*POSE, "gripper"),
    "command.tool_delta": _vector("dx", "dy", "dz", "rx", "ry", "rz", "gripper"),
}


def recorded_features(slots: int, cameras: Iterable[str]) -> dict[str, Feature]:
    """What the simulator and the renderer recorded, for scenes of up to `slots` blocks. Labels follow from it."""
    features = {
        "observation.state": _vector(*JOINTS, "gripper"),
        "command.joint_position": _COMMANDS["command.joint_position"],
        "robot.velocity": _vector(*JOINTS, "gripper"),
        "robot.torque": _vector(*JOINTS),
        "robot.fingers": _vector("left", "right"),
        "scene.block_poses": _vector(*(f"block{slot}_{part}" for slot in range(slots) for part in POSE)),
    }
    for camera in cameras:
        features[f"camera.{camera}.pose"] = _vector(*POSE)
        features[f"camera.{camera}.intrinsics"] = _vector("fx", "fy", "cx", "cy")
    return features | _scalars("string", "plan.phase") | _scalars("bool", "plan.retract", "goal.visible")


def action_feature(space: ActionSpace) -> dict[str, Feature]:
    return {"action": _COMMANDS[f"command.{space}"]}


LABELS = {
    **{key: feature for key, feature in _COMMANDS.items() if key != "command.joint_position"},
    "robot.tool_pose": _vector(*POSE),
    **_scalars("string", "plan.step", "plan.skill", "plan.state", "goal.action"),
    **_scalars("int64", "plan.block", "plan.segment", "plan.attempt"),
    **_scalars("bool", "plan.done", "plan.failed", "plan.recovery", "plan.clearing"),
    "plan.target": _vector(*POSITION),
    "goal.position": _vector("u", "v"),
    "goal.position_target": _vector("u", "v"),
}


def keys_of(features: Mapping[str, Feature], *dtypes: str) -> list[str]:
    return [key for key, feature in features.items() if feature["dtype"] in dtypes]


def numeric_spans(features: Mapping[str, Feature]) -> dict[str, slice]:
    """Where each column that has statistics lies in the matrix that `numbers` makes."""
    spans, start = {}, 0
    for key in keys_of(features, "float32", "int64", "bool"):
        spans[key] = slice(start, start := start + features[key]["shape"][0])
    return spans


def _language_type(key: str) -> pa.DataType:
    moment = [pa.field("timestamp", pa.float32())] if key == "language_persistent" else []
    texts = [pa.field(name, pa.string()) for name in ("role", "content", "style")]
    return pa.list_(pa.struct([*texts, *moment, ("camera", pa.string()), ("tool_calls", pa.list_(pa.string()))]))


def arrow_type(key: str, feature: Feature) -> pa.DataType:
    if feature["dtype"] == "language":
        return _language_type(key)
    element, (size,) = pa.type_for_alias(feature["dtype"]), feature["shape"]
    return element if size == 1 else pa.list_(element, size)


def arrow_schema(features: Mapping[str, Feature]) -> pa.Schema:
    """The schema of the data files, which hold every feature but the videos."""
    return pa.schema(
        (key, arrow_type(key, feature)) for key, feature in features.items() if feature["dtype"] != "video"
    )


def to_table(columns: Columns, schema: pa.Schema) -> pa.Table:
    def array(field: pa.Field) -> pa.Array:
        values = columns[field.name]
        if isinstance(values, pa.Array | pa.ChunkedArray):
            return values
        if pa.types.is_fixed_size_list(field.type):
            return pa.FixedSizeListArray.from_arrays(np.ravel(values).astype(np.float32), type=field.type)
        return pa.array(values, field.type)

    return pa.Table.from_arrays([array(field) for field in schema], schema=schema)


def to_numpy(table: pa.Table, key: str) -> np.ndarray:
    """A column that is no language column, as (T,) or (T, n)."""
    column = table[key].combine_chunks()
    if pa.types.is_fixed_size_list(column.type) or pa.types.is_list(column.type):
        return column.flatten().to_numpy(zero_copy_only=False).reshape(len(table), -1)
    values = column.to_numpy(zero_copy_only=False)
    return values.astype(str) if values.dtype == object else values


def numbers(table: pa.Table, keys: Iterable[str]) -> np.ndarray:
    """(T, D) float64: the numeric columns `keys` side by side."""
    return np.column_stack([to_numpy(table, key) for key in keys]).astype(float)
