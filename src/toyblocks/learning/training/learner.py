"""A network in training: its optimizer, and the moving average of its weights that is saved."""

import copy

import torch
from torch import Tensor, nn

AVERAGED = 0.02  # of the steps so far, which the saved weights are a moving average over
WEIGHT_DECAY = 0.03
ADAM_BETAS = (0.9, 0.98)


class Learner[N: nn.Module]:
    def __init__(self, network: N) -> None:
        self.network = network
        self.average = copy.deepcopy(network).requires_grad_(False).eval()
        self._weights = list(network.parameters())
        self._optimizer = torch.optim.AdamW(self._weights, betas=ADAM_BETAS, weight_decay=WEIGHT_DECAY, fused=True)
        self._averaged_weights = list(self.average.parameters())
        self._buffers = list(zip(self.average.buffers(), network.buffers(), strict=True))

    def learn(self, step: int, loss: Tensor, learning_rate: float) -> None:
        """Take gradient step number `step`."""
        self._optimizer.param_groups[0]["lr"] = learning_rate
        self._optimizer.zero_grad()
        loss.backward()
        self._optimizer.step()
        with torch.no_grad():
            torch._foreach_lerp_(self._averaged_weights, self._weights, 1 / (1 + AVERAGED * step))
            for copied, buffer in self._buffers:
                copied.copy_(buffer)

    def state(self) -> dict[str, Tensor]:
        """All tensors by `part/name`. A part is the network, its average, or the optimizer's moments of one weight."""
        parts = {"network": self.network.state_dict(), "average": self.average.state_dict()}
        parts |= {str(index): moments for index, moments in self._optimizer.state_dict()["state"].items()}
        return {f"{part}/{name}": value for part, values in parts.items() for name, value in values.items()}

    def restore(self, state: dict[str, Tensor]) -> None:
        parts: dict[str, dict[str, Tensor]] = {}
        for key, value in state.items():
            part, name = key.split("/")
            parts.setdefault(part, {})[name] = value
        self.network.load_state_dict(parts.pop("network"))
        self.average.load_state_dict(parts.pop("average"))
        moments = {int(index): values for index, values in parts.items()}
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": moments})
