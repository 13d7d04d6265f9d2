"""What a user's model is shown and what it must answer, whether it is a Python object, a checkpoint or a server."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import BaseModel, ValidationError

from toyblocks.dataset.settings import ActionSpace
from toyblocks.errors import ToyBlocksError, suggest
from toyblocks.evaluation.env.trial import Trial
from toyblocks.evaluation.oracles.oracle_high import Cue
from toyblocks.evaluation.oracles.oracle_low import ACTIONS, Order
from toyblocks.keys import keyed_rng
from toyblocks.robots.table import MAX_BLOCKS
from toyblocks.sim.model import ROBOT_JOINTS

type Observation = dict[str, Any]


class PolicyError(ToyBlocksError):
    """The policy under test broke down, or answered what no policy may."""


class Traits(BaseModel, frozen=True):
    """What a model says of itself: an object in attributes, a server in its first message. Other keys are ignored."""

    batched: bool = False  # it takes and returns arrays with a first axis of episodes
    cameras: tuple[str, ...] | None = None  # those that it looks at; by default, the data's
    action_space: ActionSpace | None = None  # by default, the data's
    privileged: bool = False  # it is shown the blocks' true poses


class Model(ABC):
    name: str  # for messages
    traits: Traits

    def declare(self, values: Mapping[str, Any]) -> None:
        try:
            self.traits = Traits.model_validate({key: values[key] for key in Traits.model_fields if key in values})
        except ValidationError as error:
            first = error.errors()[0]
            raise PolicyError(f"{self.name} declares a wrong '{first['loc'][0]}': {first['msg']}.") from None

    @abstractmethod
    def infer(self, observation: Observation) -> Any:
        """The answer to one observation, or to a batch of them."""

    def reset(self) -> None:  # noqa: B027
        """A new episode, or batch of them, begins."""

    def close(self) -> None:  # noqa: B027
        """Let go of what it has opened."""

    def ask(self, observations: Sequence[Observation], main: str) -> list[Mapping[str, Any]]:
        """An answer for each observation. One that is no mapping is taken for the value of the key `main`."""
        if not self.traits.batched:
            return [self._keyed(self.infer(observation), main) for observation in observations]
        columns = {key: [observation[key] for observation in observations] for key in observations[0]}
        batch = {key: rows if isinstance(rows[0], str) else np.stack(rows) for key, rows in columns.items()}
        answer = self._keyed(self.infer(batch), main)
        wanted = {key: answer[key] for key in (main, "done", "goal.position", "goal.position_target") if key in answer}
        for key, values in wanted.items():
            rows = len(values) if isinstance(values, list | tuple) or getattr(values, "ndim", 0) > 0 else "no"
            if rows != len(observations):
                raise PolicyError(f"{self.name} is batched, and gave {rows} rows of '{key}' for {len(observations)}.")
        return [{key: values[row] for key, values in wanted.items()} for row in range(len(observations))]

    def _keyed(self, answer: Any, main: str) -> Mapping[str, Any]:
        if not isinstance(answer, Mapping):
            return {main: answer}
        if main == "actions" and main not in answer and "action" in answer:  # the dataset's name for it
            return {**answer, main: answer["action"]}
        if main not in answer:
            raise PolicyError(f"{self.name} answered without '{main}'. Its keys: {str(list(answer))[:200]}.")
        return answer

    def _numbers(self, key: str, value: Any) -> np.ndarray:
        try:
            array = np.asarray(value.detach().cpu().float() if hasattr(value, "detach") else value)
            if array.dtype.kind in "OUSc":
                raise TypeError
            array = array.astype(float)
        except (TypeError, ValueError):
            raise PolicyError(f"{self.name} returned '{key}' that is no array of numbers: {value!r:.100}.") from None
        if not np.isfinite(array).all():
            raise PolicyError(f"{self.name} returned NaN or infinity in '{key}'.")
        return array

    def chunk(self, answer: Mapping[str, Any], width: int) -> tuple[np.ndarray, np.ndarray | None]:
        """The answer's actions (H, width), and whether (H,) it takes its skill to be done after each.

        A single `done` is said of the last action.
        """
        actions = self._numbers("actions", answer["actions"])
        if actions.ndim not in (1, 2) or actions.shape[-1] != width or not actions.size:
            raise PolicyError(
                f"{self.name} returned 'actions' of shape {actions.shape} for an episode."
                f" Expected ({width},), or (H, {width}) for a chunk."
            )
        actions = np.atleast_2d(actions)
        if answer.get("done") is None:
            return actions, None
        done = self._numbers("done", answer["done"]) > 0.5
        if done.shape not in ((), (len(actions),)):
            raise PolicyError(f"{self.name} returned 'done' of shape {done.shape}. Expected () or ({len(actions)},).")
        return actions, done if done.ndim else (np.arange(len(actions)) == len(actions) - 1) & done

    def order(self, answer: Mapping[str, Any]) -> Order:
        """A high-level policy's answer."""
        if not isinstance(answer["goal.action"], str):
            raise PolicyError(f"{self.name} returned a 'goal.action' that is no text: {answer['goal.action']!r:.100}.")
        if (action := " ".join(answer["goal.action"].lower().split())) not in ACTIONS:
            raise PolicyError(f"{self.name} ordered '{action[:60]}', which is no action. {suggest(action, ACTIONS)}")
        points = []
        for key in ("goal.position", "goal.position_target"):
            points.append(point := None if answer.get(key) is None else self._numbers(key, answer[key]))
            if point is not None and point.shape != (2,):
                raise PolicyError(f"{self.name} returned '{key}' of shape {point.shape}. Expected (2,), in pixels.")
        return Order(action, *points)


def observation_of(trial: Trial, cameras: Sequence[str], privileged: bool, cue: Cue | None = None) -> Observation:
    """Under the dataset's names, and with the task as openpi's `prompt` too."""
    case, scene, seen = trial.case, trial.scene, trial.observation(cameras)
    observation = {f"observation.images.{name}": picture for name, picture in seen.get("pixels", {}).items()}
    observation |= {"observation.state": seen["agent_pos"], "task": case.task, "prompt": case.task}
    seed = int(keyed_rng(*case.key, "policy", trial.steps).integers(2**31))
    observation |= {"episode": case.name, "step": trial.steps, "seed": seed}
    front = case.front.track(scene.arm[None])
    observation |= {"camera.front.pose": front.poses[0], "camera.front.intrinsics": front.intrinsics}
    speeds = np.zeros(ROBOT_JOINTS) if scene.velocity is None else scene.velocity[:ROBOT_JOINTS]
    observation["robot.velocity"] = np.append(speeds[:7], speeds[7:].sum()).astype(np.float32)
    if cue:
        observation |= {"goal.action": cue.action, "goal.position": case.pixel(scene.poses[cue.slot, :3])}
        observation |= {"goal.position_target": case.pixel(cue.target), "goal.number": cue.number}
    if privileged:
        spare = MAX_BLOCKS - len(scene.blocks)
        observation["scene.block_poses"] = np.pad(scene.poses.ravel(), (0, 7 * spare)).astype(np.float32)
        observation["scene.block_sizes"] = np.pad(scene.sizes, (0, spare)).astype(np.float32)
        observation |= {"scene.table_height": scene.table_height, "scene.blocks": " ".join(scene.names)}
        observation["goal"] = str(case.goal)
        if cue:
            observation |= {"plan.block": cue.slot, "plan.target": cue.target.astype(np.float32)}
    return observation
