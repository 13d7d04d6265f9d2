"""What a user's model must answer, whether it is a Python object, a checkpoint or a server."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import BaseModel, Field, ValidationError, field_validator

from toyblocks.dataset.settings import ActionSpace
from toyblocks.errors import ToyBlocksError, suggest
from toyblocks.evaluation.oracles.grounding import PointedCommand
from toyblocks.evaluation.policies.model_inputs import Observation
from toyblocks.skills.registry import commands

# The keys of an answer.
ACTIONS = "actions"
DONE_FLAGS = "done"
COMMAND = "goal.action"
POINTS = ("goal.position", "goal.position_target")

DONE_THRESHOLD = 0.5  # above which a number counts as done

type Answer = Mapping[str, Any]


class PolicyError(ToyBlocksError):
    """The policy under test broke down, or answered what no policy may."""


class Traits(BaseModel, frozen=True):
    """What a model says of itself: an object in attributes, a server in its first message. Other keys are ignored."""

    batched: bool = False  # it takes and returns arrays with a first axis of episodes
    cameras: tuple[str, ...] | None = None  # those that it looks through; by default, the data's
    action_space: ActionSpace | None = None  # by default, the data's
    privileged: bool = False  # it is shown the blocks' true poses
    robot: str | None = None  # the name of the robot that it was trained for
    fps: float | None = None  # the rate that it was trained at
    interval: float | None = Field(None, ge=0)  # s after which a high level wants to look again during a skill

    @field_validator("robot", mode="before")
    @classmethod
    def _only_a_name(cls, robot: Any) -> str | None:
        """An object may well keep a robot model or a driver of its own under this name."""
        return robot if isinstance(robot, str) else None


@dataclass(frozen=True, eq=False)
class Chunk:
    actions: np.ndarray  # (H, A)
    done: np.ndarray | None  # (H,) whether the model takes its skill to be over after each; None if it doesn't say


def _row_count(values: Any) -> int | None:
    has_rows = isinstance(values, list | tuple) or getattr(values, "ndim", 0) > 0
    return len(values) if has_rows else None


def _stacked(observations: Sequence[Observation]) -> Observation:
    """One batch. Text comes as lists."""
    batch: Observation = {}
    for key in observations[0]:
        rows = [observation[key] for observation in observations]
        batch[key] = rows if isinstance(rows[0], str) else np.stack(rows)
    return batch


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

    def chunks(self, observations: Sequence[Observation], width: int) -> list[Chunk]:
        """A low level's answers, whose actions have `width` numbers."""
        return [self._chunk(answer, width) for answer in self._ask(observations, ACTIONS)]

    def commands(self, observations: Sequence[Observation]) -> list[PointedCommand]:
        """A high level's answers."""
        return [self._command(answer) for answer in self._ask(observations, COMMAND)]

    def _ask(self, observations: Sequence[Observation], main_key: str) -> list[Answer]:
        if not self.traits.batched or not observations:
            return [self._as_mapping(self.infer(observation), main_key) for observation in observations]
        answer = self._as_mapping(self.infer(_stacked(observations)), main_key)
        columns = {key: answer[key] for key in (main_key, DONE_FLAGS, *POINTS) if key in answer}
        for key, values in columns.items():
            rows = _row_count(values)
            if rows != len(observations):
                raise PolicyError(
                    f"{self.name} is batched, and gave {rows or 'no'} rows of '{key}' for {len(observations)}."
                )
        return [{key: values[row] for key, values in columns.items()} for row in range(len(observations))]

    def _as_mapping(self, answer: Any, main_key: str) -> Answer:
        """An answer that is no mapping is taken for the value of `main_key`."""
        if not isinstance(answer, Mapping):
            return {main_key: answer}
        if main_key in answer:
            return answer
        if main_key == ACTIONS and "action" in answer:  # the dataset's name for it
            return {**answer, ACTIONS: answer["action"]}
        raise PolicyError(f"{self.name} answered without '{main_key}'. Its keys: {list(answer)!s:.200}.")

    def _numbers(self, key: str, value: Any) -> np.ndarray:
        try:
            is_tensor = hasattr(value, "detach")
            array = np.asarray(value.detach().cpu().float() if is_tensor else value)
            if array.dtype.kind in "OUSc":  # objects, text and complex numbers
                raise TypeError
            array = array.astype(float)
        except (TypeError, ValueError):
            raise PolicyError(f"{self.name} returned '{key}' that is no array of numbers: {value!r:.100}.") from None
        if not np.isfinite(array).all():
            raise PolicyError(f"{self.name} returned NaN or infinity in '{key}'.")
        return array

    def _chunk(self, answer: Answer, width: int) -> Chunk:
        actions = self._numbers(ACTIONS, answer[ACTIONS])
        if actions.ndim not in (1, 2) or actions.shape[-1] != width or not actions.size:
            raise PolicyError(
                f"{self.name} returned '{ACTIONS}' of shape {actions.shape} for an episode."
                f" Expected ({width},), or (H, {width}) for a chunk."
            )
        actions = np.atleast_2d(actions)
        if answer.get(DONE_FLAGS) is None:
            return Chunk(actions, None)
        done = self._numbers(DONE_FLAGS, answer[DONE_FLAGS]) > DONE_THRESHOLD
        if done.shape == ():  # a single flag is said of the last action
            done = np.append(np.zeros(len(actions) - 1, dtype=bool), done)
        if done.shape != (len(actions),):
            raise PolicyError(
                f"{self.name} returned '{DONE_FLAGS}' of shape {done.shape}. Expected () or ({len(actions)},)."
            )
        return Chunk(actions, done)

    def _pixel(self, answer: Answer, key: str) -> np.ndarray | None:
        if answer.get(key) is None:
            return None
        pixel = self._numbers(key, answer[key])
        if pixel.shape != (2,):
            raise PolicyError(f"{self.name} returned '{key}' of shape {pixel.shape}. Expected (2,), in pixels.")
        return pixel

    def _command(self, answer: Answer) -> PointedCommand:
        text = answer[COMMAND]
        if not isinstance(text, str):
            raise PolicyError(f"{self.name} returned a '{COMMAND}' that is no text: {text!r:.100}.")
        action = " ".join(text.lower().split())
        if action not in commands():
            raise PolicyError(f"{self.name} ordered '{action[:60]}', which is no action. {suggest(action, commands())}")
        position, target = (self._pixel(answer, key) for key in POINTS)
        return PointedCommand(action, position, target, self._done_flag(answer))

    def _done_flag(self, answer: Answer) -> bool | None:
        if answer.get(DONE_FLAGS) is None:
            return None
        done = self._numbers(DONE_FLAGS, answer[DONE_FLAGS])
        if done.shape != ():
            raise PolicyError(f"{self.name} returned '{DONE_FLAGS}' of shape {done.shape}. Expected one flag.")
        return bool(done > DONE_THRESHOLD)
