"""The labels of an episode, all worked out from what was recorded."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from toyblocks.dataset.columns import LANGUAGE, Columns, arrow_type
from toyblocks.dataset.episodes import Episode
from toyblocks.motion.wander import off_path
from toyblocks.poses import rotation_vector, transform_to_pose, without_jumps
from toyblocks.render.shots import Shot
from toyblocks.render.unfilmed import acted_centres
from toyblocks.robots import Robot
from toyblocks.skills.registry import SKILLS
from toyblocks.tasks.language.wording import look
from toyblocks.vecgen.rollout import Attempt, Frames, Rollout
from toyblocks.world.blocks import Block
from toyblocks.world.steps import DONE

_POINTING_DOWN = (0, 1, 0, 0)  # of q and -q, every episode begins with the one nearer to this


def motion_labels(frames: Frames, robot: Robot) -> Columns:
    """The tool's pose, and the action in the other spaces. The gripper's target is an opening in all of them."""
    joint_targets = frames.action[:, :-1]
    opening = frames.action[:, -1]
    tool, target = robot.tool_transform([frames.arm, joint_targets])
    tool_pose = without_jumps(transform_to_pose(tool), _POINTING_DOWN)
    target_pose = without_jumps(transform_to_pose(target), _POINTING_DOWN)
    shift = target[:, :3, 3] - tool[:, :3, 3]
    turn = rotation_vector(target[:, :3, :3] @ tool[:, :3, :3].swapaxes(1, 2))
    return {
        "robot.tool_pose": tool_pose,
        "command.joint_delta": np.column_stack([joint_targets - frames.arm, opening]),
        "command.tool_pose": np.column_stack([target_pose, opening]),
        "command.tool_delta": np.column_stack([shift, turn, opening]),
    }


def plan_labels(rollout: Rollout) -> Columns:
    """What each frame is for."""
    attempts = rollout.attempts
    texts = {
        "plan.step": [tried.step(rollout.scene.names) for tried in attempts],
        "plan.skill": [tried.skill for tried in attempts],
        "plan.state": [" ".join(map(str, tried.state)) for tried in attempts],
        "goal.action": [tried.action for tried in attempts],
    }
    # As objects, because fixed-width text would repeat a long state in every frame.
    per_attempt = {key: np.array(values, dtype=object) for key, values in texts.items()}
    per_attempt["plan.block"] = np.array([tried.blocks[0] for tried in attempts])
    for name in ("segment", "attempt", "failed", "recovery", "clearing", "target"):
        per_attempt[f"plan.{name}"] = np.array([getattr(tried, name) for tried in attempts])
    attempt_of_frame = rollout.attempt_index
    columns = {key: values[attempt_of_frame] for key, values in per_attempt.items()}
    segment_changes = np.diff(columns["plan.segment"]) != 0
    columns["plan.done"] = np.append(segment_changes, True)
    columns["plan.wander"] = off_path(rollout.scene, len(rollout.frames))
    return columns


def point_labels(rollout: Rollout, shot: Shot) -> Columns:
    """Where the acted block is, and where it should end up, in the picture of `shot.points_camera`."""
    camera = shot.cameras[shot.points_camera]
    targets = np.array([tried.target for tried in rollout.attempts])[rollout.attempt_index]
    return {
        "goal.position": camera.project(acted_centres(rollout)),
        "goal.position_target": camera.project(targets),
    }


def subtask(tried: Attempt, blocks: tuple[Block, ...]) -> str:
    """The step in words: `place the red block on the green block`."""
    if tried.skill == DONE:
        return DONE
    nouns = [f"the {look(blocks[slot])} block" for slot in tried.blocks]
    return SKILLS[tried.skill].sentence(nouns, tried.option)


@dataclass(frozen=True)
class Subtask:
    text: str
    first_frame: int


def subtasks(rollout: Rollout) -> list[Subtask]:
    """An episode's sub-tasks in order. The tries at one step are one sub-task."""
    found = []
    frame = 0
    last_step = None
    for tried in rollout.attempts:
        text = subtask(tried, rollout.scene.blocks)
        step = (tried.segment, text)
        if tried.length and step != last_step:
            found.append(Subtask(text, frame))
            last_step = step
        frame += tried.length
    return found


def language_labels(rollout: Rollout, count: int) -> Columns:
    """LeRobot's language columns: every frame lists all the episode's sub-tasks, each with the time it begins.

    Torch can batch neither nulls nor lists of unequal length. So unused fields are empty, and the list is filled up
    to `count` with `done` at times after the episode's end, where it is never the active sub-task.
    """
    listed = subtasks(rollout)
    length = len(rollout.frames)
    listed += [Subtask(DONE, length + extra) for extra in range(count - len(listed))]
    rows = [
        {
            "role": "assistant",
            "content": item.text,
            "style": "subtask",
            "timestamp": item.first_frame / rollout.scene.fps,
            "camera": "",
            "tool_calls": [],
        }
        for item in listed
    ]
    every_frame = np.zeros(length, dtype=int)
    columns = {}
    for key, value in {"language_persistent": rows, "language_events": []}.items():
        one_frame = pa.array([value], arrow_type(key, LANGUAGE[key]))
        columns[key] = one_frame.take(every_frame)
    return columns


def labels(episode: Episode) -> Columns:
    """The columns of `columns.label_features`."""
    rollout = episode.rollout
    return {
        **motion_labels(rollout.frames, rollout.scene.robot),
        **plan_labels(rollout),
        **point_labels(rollout, episode.shot),
    }
