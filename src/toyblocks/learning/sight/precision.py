"""Layers that read pictures lose nothing in bfloat16, which some processors multiply twice as fast."""

from functools import cache

import torch


@cache
def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    capabilities = torch.cpu.get_capabilities()
    return any(capabilities.get(name) for name in ("avx512_bf16", "amx_bf16"))


def fast_numbers(device: torch.device) -> torch.autocast:
    """Only training uses it, so that a policy acts alike on every machine."""
    return torch.autocast(device.type, torch.bfloat16, enabled=torch.is_grad_enabled() and _has_bfloat16(device))
