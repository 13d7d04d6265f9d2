"""Our AdamW, against torch's."""

import copy

import torch
from torch import nn

from toyblocks.learning.training import optimizer


def test_it_takes_the_steps_of_torchs_and_goes_on_from_its_state():
    torch.manual_seed(0)
    ours = nn.ModuleList([nn.Linear(3, 2), nn.Linear(3, 2)])
    theirs = copy.deepcopy(ours)
    our_adam = optimizer.AdamW(list(ours.parameters()))
    their_adam = torch.optim.AdamW(
        theirs.parameters(), lr=0.01, betas=optimizer.BETAS, weight_decay=optimizer.WEIGHT_DECAY, fused=True
    )
    for step, layer in enumerate([0, 0, 1, 0, 1]):  # the other layer has no gradient
        if step == 3:
            our_adam = optimizer.AdamW(list(ours.parameters()))
            our_adam.restore(their_adam.state_dict()["state"])
        inputs = torch.randn(4, 3)
        for network in (ours, theirs):
            network[layer](inputs).square().sum().backward()
        our_adam.step(0.01)
        their_adam.step()
        their_adam.zero_grad()
        torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=0, rtol=0)
