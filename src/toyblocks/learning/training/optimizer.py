"""torch's fused AdamW without `torch.optim`, which spends seconds on importing a compiler that we don't use."""

import torch
from torch import Tensor, nn

WEIGHT_DECAY = 0.03
BETAS = (0.9, 0.98)
EPSILON = 1e-8

#: Of one weight, under the names that `torch.optim` gives them.
type Moments = dict[str, Tensor]


def _first_moments(weight: Tensor) -> Moments:
    return {"step": weight.new_zeros(()), "exp_avg": torch.zeros_like(weight), "exp_avg_sq": torch.zeros_like(weight)}


class AdamW:
    """`moments` are by a weight's place in `weights`. One that has had no gradient yet has none."""

    def __init__(self, weights: list[nn.Parameter]) -> None:
        self._weights = weights
        self.moments: dict[int, Moments] = {}

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        """Move the weights that have gradients, and clear those."""
        weights: list[Tensor] = []
        gradients = []
        moments = []
        for index, weight in enumerate(self._weights):
            if weight.grad is None:
                continue
            if index not in self.moments:
                self.moments[index] = _first_moments(weight)
            weights.append(weight)
            gradients.append(weight.grad)
            moments.append(self.moments[index])
            weight.grad = None
        steps = [one["step"] for one in moments]
        torch._foreach_add_(steps, 1)
        torch._fused_adamw_(
            weights,
            gradients,
            exp_avgs=[one["exp_avg"] for one in moments],
            exp_avg_sqs=[one["exp_avg_sq"] for one in moments],
            max_exp_avg_sqs=[],
            state_steps=steps,
            lr=learning_rate,
            beta1=BETAS[0],
            beta2=BETAS[1],
            weight_decay=WEIGHT_DECAY,
            eps=EPSILON,
            amsgrad=False,
            maximize=False,
        )

    def restore(self, stored: dict[int, Moments]) -> None:
        """Copies them, so that each has its weight's device and layout in memory, as the fused step assumes."""
        self.moments = {index: _first_moments(self._weights[index]) for index in stored}
        for index, moments in self.moments.items():
            for name, values in moments.items():
                values.copy_(stored[index][name])
