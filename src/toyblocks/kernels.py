"""Warp, set up once for all of our kernels: import `wp` from here."""

import warp as wp

wp.config.log_level = wp.LOG_WARNING
wp.config.enable_backward = False

__all__ = ["sees_gpu", "wp"]


def sees_gpu() -> bool:
    """Whether Warp can run kernels on a GPU here."""
    return wp.is_cuda_available()
