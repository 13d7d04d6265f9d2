"""What a policy is shown of a case: pictures and joint angles, with the case's faults."""

from collections.abc import Sequence

import numpy as np

from toyblocks.errors import InputError, suggest
from toyblocks.evaluation.suites.cases import Case
from toyblocks.keys import keyed_rng
from toyblocks.render.look.schema import FRONT
from toyblocks.render.renderer import Renderer
from toyblocks.sim.model import ROBOT_JOINTS

PATCH_GREY = 110


class Senses:
    """Each reading depends on the state and the tick alone, so it is the same however often one is taken."""

    def __init__(self, case: Case) -> None:
        self._case = case
        self._renderers: dict[tuple[str, ...], Renderer] = {}

    def state(self, qpos: np.ndarray, tick: int) -> np.ndarray:
        """(8,) as the dataset's `observation.state`."""
        joints = qpos[:ROBOT_JOINTS].astype(np.float32)
        state = np.append(joints[:7], joints[7:].sum())
        if self._case.joint_noise:
            state[:7] += keyed_rng(*self._case.key, "joint noise", tick).normal(0, self._case.joint_noise, 7)
        return state

    def pictures(self, cameras: Sequence[str], qpos: np.ndarray, tick: int) -> dict[str, np.ndarray]:
        """(H, W, 3) uint8 for each camera."""
        case, cameras = self._case, tuple(cameras)
        if not cameras:
            return {}
        if cameras not in self._renderers:
            if unknown := [name for name in cameras if name not in case.look.cameras]:
                raise InputError(f"The look has no camera '{unknown[0]}'. {suggest(unknown[0], case.look.cameras)}")
            self._renderers[cameras] = Renderer(case.scene, case.look, cameras, case.size)
        pictures = self._renderers[cameras].render(qpos[:7], qpos[7:9], qpos[ROBOT_JOINTS:].reshape(-1, 7), tick)
        if case.patch and FRONT in pictures:
            left, top, right, bottom = case.patch
            pictures[FRONT][top:bottom, left:right] = PATCH_GREY
        return pictures
