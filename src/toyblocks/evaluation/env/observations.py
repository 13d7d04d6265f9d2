"""What a policy is shown of a case: pictures and joint angles, with the case's faults."""

from collections.abc import Sequence

import numpy as np

from toyblocks.evaluation.suites.cases import Case
from toyblocks.keys import keyed_rng
from toyblocks.render.renderer import Renderer

PATCH_GREY = 110  # of 255


class Sensors:
    """Each reading depends on the state and the tick alone, so it is the same however often one is taken.

    A state `qpos` is the arm's joints, the gripper's joints, and each block's pose.
    """

    def __init__(self, case: Case) -> None:
        self._case = case
        self._renderers: dict[tuple[str, ...], Renderer] = {}

    def state(self, qpos: np.ndarray, tick: int) -> np.ndarray:
        """(J + 1,) float32, as the dataset's `observation.state`."""
        case = self._case
        arm, fingers, _ = case.split_state(qpos.astype(np.float32))
        if case.joint_noise:
            arm += keyed_rng(*case.key, "joint noise", tick).normal(0, case.joint_noise, len(arm))
        return np.append(arm, case.scene.robot.gripper.opening(fingers)).astype(np.float32)

    def pictures(self, cameras: Sequence[str], qpos: np.ndarray, tick: int) -> dict[str, np.ndarray]:
        """(H, W, 3) uint8 for each camera."""
        case = self._case
        cameras = tuple(cameras)
        if not cameras:
            return {}
        if cameras not in self._renderers:
            self._renderers[cameras] = Renderer(case.scene, case.look, cameras, case.size)
        pictures = self._renderers[cameras].render(*case.split_state(qpos), tick)
        for patch in case.patches:
            if patch.camera in pictures:
                pictures[patch.camera][patch.top : patch.bottom, patch.left : patch.right] = PATCH_GREY
        return pictures
