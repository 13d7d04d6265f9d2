"""Whether the real robot could follow a motion: its joints', its tool's and its gripper's top speeds."""

import numpy as np

from toyblocks.world.scene import Scene

ROUNDING = 1.001  # of a limit: what moves at exactly its top speed is recorded in single precision


def tool_steps(tools: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How far (m) and through what angle (rad) the tool goes from each of its poses (..., T, 4, 4) to the next."""
    change = np.diff(tools[..., :3, :], axis=-3)
    distances = np.linalg.norm(change[..., 3], axis=-1)
    # Two rotations that are an angle a apart differ by sqrt(8) sin(a / 2) in the Frobenius norm.
    chords = np.linalg.norm(change[..., :3], axis=(-2, -1))
    return distances, 2 * np.arcsin(np.minimum(chords / np.sqrt(8), 1))


def _excess(what: str, speeds: np.ndarray, limit: float, unit: str) -> str:
    frame = int(speeds.argmax())
    if speeds[frame] <= limit * ROUNDING:
        return ""
    return f"{what} at {speeds[frame]:.3g} {unit} after frame {frame}, above its limit of {limit:.4g}"


def speed_fault(scene: Scene, arms: np.ndarray, openings: np.ndarray) -> str:
    """Where joint angles (T, J) and openings (T,), a tick apart, are too fast for the scene's robot, or ''."""
    if len(arms) < 2:
        return ""
    robot = scene.robot
    joint_speeds = np.abs(np.diff(arms, axis=0)) * scene.fps
    joint = int((joint_speeds / robot.arm.speed).max(axis=0).argmax())
    distances, angles = tool_steps(robot.tool_transform(arms))
    return (
        _excess(f"joint {joint + 1} turns", joint_speeds[:, joint], robot.arm.speed[joint], "rad/s")
        or _excess("the tool moves", distances * scene.fps, robot.arm.tool_speed, "m/s")
        or _excess("the tool turns", angles * scene.fps, robot.arm.tool_turn_speed, "rad/s")
        or _excess("the gripper moves", np.abs(np.diff(openings)) * scene.fps, robot.gripper.speed, "m/s")
    )
