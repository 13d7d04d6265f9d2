"""The last resort for blocks that are packed so tightly that no grasp reaches any of them."""

from collections.abc import Sequence

from toyblocks.motion.queries import Asking
from toyblocks.planning.domain import actions
from toyblocks.planning.plan import PlannedStep
from toyblocks.planning.symbols import Start
from toyblocks.skills.base import Choice, Fit, Request
from toyblocks.skills.registry import SKILLS
from toyblocks.world.scene import Scene

NEAR = 2.5  # edges from a wedged block within which another belongs to its pack


def _pack(scene: Scene, wedged: Sequence[int]) -> list[int]:
    """The wedged blocks, and then those around them, the nearest first."""
    offsets = scene.poses[:, None, :2] - scene.poses[wedged, :2]
    distances = (offsets**2).sum(axis=2).min(axis=1) ** 0.5
    around = [slot for slot in distances.argsort(kind="stable").tolist() if distances[slot] < NEAR * scene.sizes[slot]]
    return list(dict.fromkeys([*wedged, *around]))


def loosen(scene: Scene, wedged: Sequence[int], reason: str, seed: int) -> Asking[tuple[PlannedStep, Scene] | None]:
    """A step that makes room among the `wedged` blocks, and the scene that it is predicted to leave."""
    state = Start(scene).facts
    for slot in _pack(scene, wedged):
        for action in actions(scene.robot, slot):
            skill = SKILLS[action.step.skill]
            if skill.loosens and action.applicable(state):
                fit = yield from skill.fit(Request(scene, action.step, Choice(seed)))
                if isinstance(fit, Fit):
                    return PlannedStep(action.step, fit.choice, reason, clearing=True), fit.predict(scene, slot)
    return None
