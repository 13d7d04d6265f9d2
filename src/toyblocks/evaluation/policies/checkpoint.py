"""A model that is a LeRobot checkpoint, run as `lerobot-eval` runs it. Weights are read from safetensors only."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lerobot.configs.policies import PreTrainedConfig
from lerobot.envs.utils import prepare_canonical_observation
from lerobot.policies.factory import get_policy_class, make_pre_post_processors
from lerobot.processor import bind_relative_anchor, policy_output_to_transition, transition_to_policy_action

from toyblocks.dataset.layout import IMAGES
from toyblocks.errors import InputError
from toyblocks.evaluation.policies.models import Model, Observation, PolicyError, Traits

STATE = "observation.state"


class _NoisePerEpisode(torch.overrides.TorchFunctionMode):
    """Draws each row of a batch's Gaussian noise from that episode's seed, so that it is the same in any batch."""

    def __init__(self, seeds: Sequence[int]) -> None:
        super().__init__()
        self._generators = [torch.Generator().manual_seed(int(seed)) for seed in seeds]

    def __torch_function__(self, function: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = function(*args, **(kwargs or {}))
        standard = function is torch.normal and {"mean": 0, "std": 1}.items() <= (kwargs or {}).items()
        if (standard or function in (torch.randn, torch.randn_like)) and result.shape[:1] == (len(self._generators),):
            return torch.stack([torch.randn(result.shape[1:], generator=own) for own in self._generators]).to(result)
        return result


class Checkpoint(Model):
    def __init__(self, folder: Path, size: tuple[int, int]) -> None:
        self.name = f"The checkpoint {folder}"
        try:
            config = PreTrainedConfig.from_pretrained(folder, local_files_only=True)
            self._policy = get_policy_class(config.type).from_pretrained(folder, config=config, local_files_only=True)
            overrides = {"device_processor": {"device": str(config.device)}}
            self._before, self._after = make_pre_post_processors(config, folder, preprocessor_overrides=overrides)
        except Exception as error:
            cause = str(error).strip().partition("\n")[0][:300]
            raise InputError(f"LeRobot could not load {folder} ({type(error).__name__}: {cause}).") from error
        bind_relative_anchor(self._policy, self._before)
        inputs = {key: one for key, one in (config.input_features or {}).items() if "empty_camera" not in key}
        for key, feature in inputs.items():
            if key.endswith(("_depth", "_mask")) or not (key == STATE or key.startswith(IMAGES)):
                raise InputError(f"{folder} needs '{key}'. Evaluation shows a checkpoint {STATE} and colour pictures.")
            if tuple(feature.shape) != (shown := (8,) if key == STATE else (3, size[1], size[0])):
                raise InputError(f"{folder} needs '{key}' of shape {tuple(feature.shape)}, and here it is {shown}.")
        self.traits = Traits(batched=True, cameras=tuple(key.removeprefix(IMAGES) for key in inputs if key != STATE))
        # One with a memory must be shown every frame, and each episode in the same row throughout.
        self._remembers = config.n_obs_steps > 1 or getattr(config, "temporal_ensemble_coeff", None) is not None
        self._first: Observation = {}

    def reset(self) -> None:
        for part in (self._policy, self._before, self._after):
            part.reset()
        self._first = {}

    def _padded(self, batch: Observation) -> tuple[Observation, list[int]]:
        """The batch with the rows of its finished episodes filled in again, and where the others lie."""
        self._first = self._first or batch
        rows = [self._first["episode"].index(name) for name in batch["episode"]]
        padded = {key: np.array(self._first[key], dtype=object if key == "task" else None) for key in batch}
        for key, values in padded.items():
            values[rows] = batch[key]
        return padded, rows

    def _action(self, inputs: dict[str, Any]) -> torch.Tensor:
        output = self._policy.select_action(self._before(dict(inputs)))
        return self._after(transition_to_policy_action(policy_output_to_transition(output)))

    def infer(self, observation: Observation) -> np.ndarray:
        batch, rows = self._padded(observation) if self._remembers else (observation, slice(None))
        inputs: dict[str, Any] = prepare_canonical_observation(
            {key: batch[key] for key in batch if "observation." in key}
        )
        inputs["task"] = list(batch["task"])
        try:
            with torch.inference_mode(), _NoisePerEpisode(batch["seed"]):
                actions = [self._action(inputs)]
                while not self._remembers and self._policy.count_queued_actions():
                    actions.append(self._action(inputs))
        except Exception as error:
            raise PolicyError(f"{self.name} raised {type(error).__name__}: {error}") from error
        return torch.stack(actions, dim=1).float().cpu().numpy()[rows]
