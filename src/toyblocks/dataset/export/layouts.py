"""The columns and cameras that an exported dataset has, in each layout."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from toyblocks.dataset.columns import Columns, Feature, to_numpy, vector
from toyblocks.dataset.export import droid, so101
from toyblocks.dataset.export.groot import Part
from toyblocks.dataset.reading.reader import Dataset
from toyblocks.dataset.statistics import Stats
from toyblocks.dataset.videos import video_key
from toyblocks.errors import InputError

type LayoutName = Literal["minimal", "droid", "so101"]
type FormatName = Literal["v3.0", "v2.1"]

STATE = "observation.state"
ACTION = "action"
_JOINT_COMMAND = "command.joint_position"


@dataclass(frozen=True)
class Layout:
    robot_type: str
    features: Mapping[str, Feature]  # but for the videos
    videos: Mapping[str, str]  # for each exported key, the key in our dataset
    convert: Callable[[pa.Table], Columns]  # from an episode's rows to the columns of `features`
    state_parts: Mapping[str, Part]  # by the names that GR00T is given
    action_parts: Mapping[str, Part]
    caveat: Callable[[Mapping[str, Stats]], str] = lambda stats: ""  # what to tell the user, from the statistics


def _arm_and_gripper(column: str, feature: Feature, arm: str = "single_arm", absolute: bool = True) -> dict[str, Part]:
    """Names the parts of a vector that ends with the gripper. `absolute` is said of the arm's part."""
    (size,) = feature["shape"]
    return {arm: Part(column, 0, size - 1, absolute), "gripper": Part(column, size - 1, size)}


def _lerobot_videos(cameras: Mapping[str, str]) -> dict[str, str]:
    return {video_key(name): video_key(ours) for ours, name in cameras.items()}


def _refuse(layout: LayoutName, reason: str) -> None:
    if reason:
        raise InputError(f"It does not fit the {layout} layout: {reason}.")


def _minimal(dataset: Dataset, cameras: Mapping[str, str], version: FormatName) -> Layout:
    features = {key: dataset.features[key] for key in (ACTION, STATE)}
    space = dataset.format.get("action", "joint_position")
    moved = "single_arm" if space.startswith("joint") else "tool"
    state_parts = _arm_and_gripper(STATE, features[STATE])
    action_parts = _arm_and_gripper(ACTION, features[ACTION], moved, absolute=not space.endswith("delta"))

    def convert(rows: pa.Table) -> Columns:
        return {key: to_numpy(rows, key) for key in features}

    return Layout(dataset.info["robot_type"], features, _lerobot_videos(cameras), convert, state_parts, action_parts)


def _so101(dataset: Dataset, cameras: Mapping[str, str], version: FormatName) -> Layout:
    robot = dataset.robot
    _refuse("so101", so101.misfit(robot, dataset.fps))
    motors = vector(*so101.NAMES)
    state_parts = _arm_and_gripper(STATE, motors)
    action_parts = _arm_and_gripper(ACTION, motors)

    def convert(rows: pa.Table) -> Columns:
        return {
            ACTION: so101.encode(robot, to_numpy(rows, _JOINT_COMMAND)),
            STATE: so101.encode(robot, to_numpy(rows, STATE)),
        }

    features = {ACTION: motors, STATE: motors}
    return Layout(so101.ROBOT_TYPES[version], features, _lerobot_videos(cameras), convert, state_parts, action_parts)


def _droid_videos(dataset: Dataset, cameras: Mapping[str, str]) -> dict[str, str]:
    if any(ours != name for ours, name in cameras.items()):
        raise InputError("The droid layout names the cameras itself. Give --camera only to choose and order them.")
    on_wrist = [camera for camera in cameras if camera in dataset.wrist_cameras]
    fixed = [camera for camera in cameras if camera not in on_wrist]
    roles = droid.camera_roles(fixed, on_wrist, exteriors=len(droid.EXTERIOR_CAMERAS))
    return {key: video_key(camera) for key, camera in roles.items()}


def _droid_caveat(stats: Mapping[str, Stats]) -> str:
    extremes = np.array([stats[droid.ACTIONS]["min"], stats[droid.ACTIONS]["max"]])
    fastest = np.abs(extremes[:, :-1]).max()
    if fastest <= 1:
        return ""
    return f"Joint velocities reach {fastest:.2f}. A DROID rig clips them at 1, so there the arm would lag a little."


def _droid(dataset: Dataset, cameras: Mapping[str, str], version: FormatName) -> Layout:
    robot = dataset.robot
    _refuse("droid", droid.misfit(robot, dataset.fps))
    sizes = {droid.JOINTS: robot.joint_count, droid.GRIPPER: 1, droid.ACTIONS: robot.action_size}
    # openpi names each vector once, not each of its dimensions.
    features = {key: {"dtype": "float32", "shape": [size], "names": [key]} for key, size in sizes.items()}
    state_parts = {key: Part(key, 0, sizes[key]) for key in (droid.JOINTS, droid.GRIPPER)}
    action_parts = _arm_and_gripper(droid.ACTIONS, features[droid.ACTIONS], "joint_velocity", absolute=False)

    def convert(rows: pa.Table) -> Columns:
        state = to_numpy(rows, STATE)
        actions = droid.encode_action(robot, to_numpy(rows, _JOINT_COMMAND), state)
        columns = droid.encode_state(robot, state) | {droid.ACTIONS: actions}
        return {key: values.astype(np.float32) for key, values in columns.items()}

    videos = _droid_videos(dataset, cameras)
    return Layout(droid.ROBOT_TYPE, features, videos, convert, state_parts, action_parts, _droid_caveat)


#: Each takes the dataset, the exported name of each of our cameras that is wanted, and the format.
LAYOUTS: dict[LayoutName, Callable[[Dataset, Mapping[str, str], FormatName], Layout]] = {
    "minimal": _minimal,
    "droid": _droid,
    "so101": _so101,
}
