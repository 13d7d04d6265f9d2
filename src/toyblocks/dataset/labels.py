"""The labels of an episode, all worked out from what was recorded."""

import numpy as np
import pyarrow as pa

from toyblocks.dataset.columns import LANGUAGE, Columns, arrow_type
from toyblocks.dataset.episodes import Episode
from toyblocks.poses import rotation_vector, transform_to_pose, without_jumps
from toyblocks.render.cameras import project
from toyblocks.render.look.schema import FRONT
from toyblocks.render.shots import Shot
from toyblocks.render.unfilmed import acted_centres
from toyblocks.robots.panda import FPS, tool_transform
from toyblocks.tasks.language.wording import look
from toyblocks.vecgen.rollout import Attempt, Frames, Rollout
from toyblocks.world.blocks import Block

_VERBS = {"pick": "pick up"}
_PREPOSITIONS = {"place": "on"}  # any other skill that names a second block takes the first "to" it
_OPTIONS = {"table": "on the table", "cw": "clockwise", "ccw": "counterclockwise"}
_DOWN = (0, 1, 0, 0)  # the gripper pointing down: all episodes begin on this quaternion's side


def motion_labels(frames: Frames) -> Columns:
    """The tool's pose, and the action in the other spaces. The gripper's target is a width in all of them."""
    tool, wanted = tool_transform(frames.arm), tool_transform(frames.action[:, :7])
    turn = rotation_vector(wanted[:, :3, :3] @ tool[:, :3, :3].swapaxes(1, 2))
    width = frames.action[:, 7]
    return {
        "robot.tool_pose": without_jumps(transform_to_pose(tool), _DOWN),
        "command.joint_delta": np.column_stack([frames.action[:, :7] - frames.arm, width]),
        "command.tool_pose": np.column_stack([without_jumps(transform_to_pose(wanted), _DOWN), width]),
        "command.tool_delta": np.column_stack([wanted[:, :3, 3] - tool[:, :3, 3], turn, width]),
    }


def plan_labels(rollout: Rollout) -> Columns:
    """What each frame is for."""
    attempts = rollout.attempts
    per_attempt: dict[str, list] = {
        "plan.step": [tried.step(rollout.scene.names) for tried in attempts],
        "plan.state": [" ".join(map(str, tried.state)) for tried in attempts],
        "plan.block": [tried.blocks[0] for tried in attempts],
        "goal.action": [tried.action for tried in attempts],
    }
    for name in ("skill", "segment", "attempt", "failed", "recovery", "clearing", "target"):
        per_attempt[f"plan.{name}"] = [getattr(tried, name) for tried in attempts]
    index = rollout.attempt_index
    # Text as objects, because fixed-width text would repeat a long state in every frame.
    kinds = {key: object if isinstance(values[0], str) else None for key, values in per_attempt.items()}
    columns = {key: np.array(values, kinds[key])[index] for key, values in per_attempt.items()}
    return columns | {"plan.done": np.append(np.diff(columns["plan.segment"]) != 0, True)}


def point_labels(rollout: Rollout, shot: Shot) -> Columns:
    """Where the acted block is, and where it should end up, in the front camera's picture."""
    front = shot.cameras[FRONT]
    targets = np.array([tried.target for tried in rollout.attempts])[rollout.attempt_index]
    poses = front.poses.astype(float)
    return {
        "goal.position": project(acted_centres(rollout), poses, front.intrinsics),
        "goal.position_target": project(targets, poses, front.intrinsics),
    }


def subtask(tried: Attempt, blocks: tuple[Block, ...]) -> str:
    """The step in words: `place the red block on the green block`."""
    if tried.skill == "done":
        return "done"
    acted, *others = (f"the {look(blocks[slot])} block" for slot in tried.blocks)
    words = [_VERBS.get(tried.skill, tried.skill), acted]
    words += [f"{_PREPOSITIONS.get(tried.skill, 'to')} {other}" for other in others]
    return " ".join([*words, _OPTIONS.get(tried.option, tried.option)]).strip()


def language_labels(rollout: Rollout) -> Columns:
    """LeRobot's language columns: every frame lists all the episode's sub-tasks, each with the time it begins."""
    starts = np.cumsum([0, *(tried.length for tried in rollout.attempts)])
    rows: list[dict] = []
    before = None
    for tried, start in zip(rollout.attempts, starts, strict=False):
        now = (tried.segment, subtask(tried, rollout.scene.blocks))
        if tried.length and now != before:
            rows.append({"role": "assistant", "content": now[1], "style": "subtask", "timestamp": start / FPS})
            before = now
    lists = {"language_persistent": rows, "language_events": []}
    every_frame = np.zeros(len(rollout.frames), dtype=int)
    return {key: pa.array([lists[key]], arrow_type(key, LANGUAGE[key])).take(every_frame) for key in LANGUAGE}


def labels(episode: Episode) -> Columns:
    """The columns of `columns.LABELS` and `columns.LANGUAGE`."""
    rollout = episode.rollout
    return (
        motion_labels(rollout.frames)
        | plan_labels(rollout)
        | point_labels(rollout, episode.shot)
        | language_labels(rollout)
    )
