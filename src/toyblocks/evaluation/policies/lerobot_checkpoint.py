"""A model that is a LeRobot checkpoint, run as `lerobot-eval` runs it. Weights are read from safetensors only."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lerobot.configs.policies import PreTrainedConfig
from lerobot.envs.utils import prepare_canonical_observation
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from lerobot.processor import (
    NormalizerProcessorStep,
    RenameObservationsProcessorStep,
    bind_relative_anchor,
    policy_output_to_transition,
    transition_to_policy_action,
)

from toyblocks.dataset import layout
from toyblocks.dataset.reading.reader import Dataset
from toyblocks.errors import InputError, ToyBlocksError
from toyblocks.evaluation.env.actions import ACTION_SPACES, action_box
from toyblocks.evaluation.policies.model_inputs import Observation
from toyblocks.evaluation.policies.models import Model, PolicyError
from toyblocks.evaluation.policies.policy_files import ADAPTER_WEIGHTS
from toyblocks.evaluation.suites.benchmark import Benchmark
from toyblocks.robots import ROBOTS

STATE = "observation.state"
TRAIN_CONFIG = "train_config.json"
#: A policy whose configuration sets one of these scales pictures of any size to its own.
RESIZING_KEYS = ("resize_imgs_with_padding", "image_resolution", "resize_shape", "image_resize_shape", "image_size")
LONGEST_CAUSE = 300  # characters of LeRobot's message that are passed on


class _NoisePerEpisode(torch.overrides.TorchFunctionMode):
    """Draws each row of a batch's Gaussian noise from that episode's seed, so that it is the same in any batch."""

    def __init__(self, seeds: Sequence[int]) -> None:
        super().__init__()
        self._generators = [torch.Generator().manual_seed(int(seed)) for seed in seeds]

    def __torch_function__(self, function: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result = function(*args, **kwargs)
        is_standard_normal = function is torch.normal and {"mean": 0, "std": 1}.items() <= kwargs.items()
        is_noise = is_standard_normal or function in (torch.randn, torch.randn_like)
        if not is_noise or result.shape[:1] != (len(self._generators),):
            return result
        rows = [torch.randn(result.shape[1:], generator=generator) for generator in self._generators]
        return torch.stack(rows).to(result)


def _load_policy(folder: Path, config: PreTrainedConfig) -> Any:
    """A LoRA checkpoint holds only its adapter, and names the model that this goes on."""
    policy_class = get_policy_class(config.type)
    if not (folder / ADAPTER_WEIGHTS).is_file():
        return policy_class.from_pretrained(folder, config=config, local_files_only=True)

    from peft import PeftConfig, PeftModel

    adapter = PeftConfig.from_pretrained(str(folder))
    base = adapter.base_model_name_or_path
    try:
        policy = policy_class.from_pretrained(base, config=config, revision=adapter.revision, local_files_only=True)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{folder} is a LoRA adapter for '{base}', which is neither a checkpoint folder nor in Hugging Face's"
            " cache. Put that model there, or correct `base_model_name_or_path` in adapter_config.json."
        ) from error
    return PeftModel.from_pretrained(policy, str(folder), config=adapter).get_base_model().to(config.device).eval()


def _training_rig(folder: Path) -> dict[str, Any]:
    """The `Traits` that follow from the dataset that it was trained on, if that is still where it was."""
    rig: dict[str, Any] = {}
    with suppress(OSError, ValueError, LookupError, TypeError, ToyBlocksError):
        root = Path(json.loads((folder / TRAIN_CONFIG).read_bytes())["dataset"]["root"])
        info = layout.read_json(root / layout.INFO)
        rig["fps"] = info["fps"]
        if info["robot_type"] in ROBOTS:
            rig["robot"] = info["robot_type"]
        dataset = Dataset(root)  # raises for an export, and for any dataset that is not ours
        rig["robot"] = dataset.robot.name
        rig["action_space"] = dataset.format["action"]
    return rig


class LeRobotCheckpoint(Model):
    def __init__(self, folder: Path, benchmark: Benchmark) -> None:
        self.name = f"The checkpoint {folder}"
        try:
            self._config = config = PreTrainedConfig.from_pretrained(folder, local_files_only=True)
            self._policy = _load_policy(folder, config)
            overrides = {"device_processor": {"device": str(config.device)}}
            processors = make_pre_post_processors(config, folder, preprocessor_overrides=overrides)
        except InputError:
            raise
        except Exception as error:
            cause = str(error).strip().partition("\n")[0][:LONGEST_CAUSE]
            raise InputError(f"LeRobot could not load {folder} ({type(error).__name__}: {cause}).") from error
        self._preprocessor, self._postprocessor = processors
        bind_relative_anchor(self._policy, self._preprocessor)

        # A fine-tuned model keeps its base's `input_features`. Its processors know the data that it was tuned on.
        self._data_keys: dict[str, str] = {}  # by the model's name for them, where that differs
        self._statistics: dict[str, dict[str, Any]] = {}
        for step in self._preprocessor.steps:
            if isinstance(step, RenameObservationsProcessorStep):
                self._data_keys |= {theirs: ours for ours, theirs in step.rename_map.items()}
            elif isinstance(step, NormalizerProcessorStep):
                self._statistics |= step.stats or {}

        self.declare({"batched": True, "cameras": self._cameras(benchmark), **_training_rig(folder)})
        self._require_sizes(benchmark)
        # One with a memory must be shown every frame, and each episode in the same row throughout.
        self._has_memory = config.n_obs_steps > 1 or getattr(config, "temporal_ensemble_coeff", None) is not None
        self._first_batch: Observation = {}

    def _was_left_empty(self, key: str, benchmark: Benchmark) -> bool:
        """Whether this is a camera of the base model's that the training data had nothing for."""
        if "empty_camera" in key:
            return True
        was_trained_with = key in self._data_keys or key in self._statistics
        is_filmed = key.removeprefix(layout.IMAGES) in benchmark.cameras
        return hasattr(self._config, "empty_cameras") and not was_trained_with and not is_filmed

    def _cameras(self, benchmark: Benchmark) -> list[str]:
        """Those that it looks through, by our names. Any input that evaluation can't give it is refused."""
        width, height = benchmark.render.size
        resizes = any(getattr(self._config, key, None) for key in RESIZING_KEYS)
        cameras = []
        for key, feature in (self._config.input_features or {}).items():
            ours = self._data_keys.get(key, key)
            if ours == STATE or (key in self._config.image_features and self._was_left_empty(key, benchmark)):
                continue
            if ours.endswith(("_depth", "_mask")) or not ours.startswith(layout.IMAGES):
                raise InputError(f"{self.name} needs '{ours}'. Evaluation shows it {STATE} and colour pictures.")
            if not resizes and tuple(feature.shape) != (3, height, width):
                raise InputError(
                    f"{self.name} needs '{ours}' of shape {tuple(feature.shape)}, and here it is {(3, height, width)}."
                )
            cameras.append(ours.removeprefix(layout.IMAGES))
        if self._config.image_features and not cameras:
            raise InputError(f"{self.name} has none of its cameras here: {', '.join(self._config.image_features)}.")
        return cameras

    def _trained_state_size(self) -> int | None:
        """None if it takes no state, or if it pads whichever it is given and nothing tells more."""
        if STATE not in (self._config.input_features or {}):
            return None
        if mean_or_least := [value for name, value in self._statistics.get(STATE, {}).items() if name != "count"]:
            return len(mean_or_least[0])
        return None if hasattr(self._config, "max_state_dim") else self._config.input_features[STATE].shape[0]

    def _require_sizes(self, benchmark: Benchmark) -> None:
        robot = benchmark.robot
        advice = "Was it trained for another robot?"
        state_size = self._trained_state_size()
        if state_size not in (None, robot.action_size):
            raise InputError(
                f"{self.name} takes a state of {state_size} numbers, and {robot.name}'s has {robot.action_size}."
                f" {advice}"
            )
        space = ACTION_SPACES[self.traits.action_space or benchmark.dataset.action]
        (expected,) = action_box(space, robot).shape
        (action_size,) = self._config.action_feature.shape
        if action_size != expected:
            raise InputError(
                f"{self.name} gives actions of {action_size} numbers, and a {space.name} action of {robot.name}"
                f" has {expected}. {advice}"
            )

    def reset(self) -> None:
        for part in (self._policy, self._preprocessor, self._postprocessor):
            part.reset()
        self._first_batch = {}

    def _padded(self, batch: Observation) -> tuple[Observation, list[int]]:
        """The batch with the rows of its finished episodes filled in again, and the rows of the running ones."""
        self._first_batch = self._first_batch or batch
        rows = [self._first_batch["episode"].index(name) for name in batch["episode"]]
        padded = {}
        for key, values in batch.items():
            is_text = isinstance(values, list)
            padded[key] = np.array(self._first_batch[key], dtype=object if is_text else None)
            padded[key][rows] = values
        return padded, rows

    def _next_action(self, inputs: dict[str, Any]) -> torch.Tensor:
        output = self._policy.select_action(self._preprocessor(dict(inputs)))
        return self._postprocessor(transition_to_policy_action(policy_output_to_transition(output)))

    def infer(self, observation: Observation) -> np.ndarray:
        batch, rows = self._padded(observation) if self._has_memory else (observation, slice(None))
        sensed = {key: values for key, values in batch.items() if key.startswith("observation.")}
        inputs: dict[str, Any] = prepare_canonical_observation(sensed)
        inputs["task"] = list(batch["task"])
        try:
            with torch.inference_mode(), _NoisePerEpisode(batch["seed"]):
                actions = [self._next_action(inputs)]
                while not self._has_memory and self._policy.count_queued_actions():
                    actions.append(self._next_action(inputs))
        except Exception as error:
            raise PolicyError(f"{self.name} raised {type(error).__name__}: {error}") from error
        return torch.stack(actions, dim=1).float().cpu().numpy()[rows]
