"""A network in training: its optimizer, and the moving average of its weights that is saved."""

import copy

import torch
from torch import Tensor, nn

from toyblocks.learning.training.optimizer import AdamW

AVERAGED = 0.02  # of the steps so far, which the saved weights are a moving average over


class Learner[N: nn.Module]:
    def __init__(self, network: N) -> None:
        self.network = network
        self.average = copy.deepcopy(network).requires_grad_(False).eval()
        self._weights = list(network.parameters())
        self._optimizer = AdamW(self._weights)
        self._averaged_weights = list(self.average.parameters())
        self._buffers = list(zip(self.average.buffers(), network.buffers(), strict=True))

    def learn(self, step: int, loss: Tensor, learning_rate: float) -> None:
        """Take gradient step number `step`."""
        loss.backward()
        self._optimizer.step(learning_rate)
        with torch.no_grad():
            torch._foreach_lerp_(self._averaged_weights, self._weights, 1 / (1 + AVERAGED * step))
            for copied, buffer in self._buffers:
                copied.copy_(buffer)

    def state(self) -> dict[str, Tensor]:
        """All tensors by `part/name`. A part is the network, its average, or the optimizer's moments of one weight."""
        parts = {"network": self.network.state_dict(), "average": self.average.state_dict()}
        parts |= {str(index): moments for index, moments in self._optimizer.moments.items()}
        return {f"{part}/{name}": value for part, values in parts.items() for name, value in values.items()}

    def restore(self, state: dict[str, Tensor]) -> None:
        parts: dict[str, dict[str, Tensor]] = {}
        for key, value in state.items():
            part, name = key.split("/")
            parts.setdefault(part, {})[name] = value
        self.network.load_state_dict(parts.pop("network"))
        self.average.load_state_dict(parts.pop("average"))
        self._optimizer.restore({int(index): values for index, values in parts.items()})
