"""The shape of a planned free move, as sine waves added to the straight line between its ends in joint space.

So it can be sampled at any rate, ends exactly where the next leg begins, and is smooth whatever a planner returned.
"""

import numpy as np

WAVES = 8  # enough to go up, across and down; more would keep kinks that the arm must slow down for
_INTERVALS = 64  # into which a path is cut to find its waves
_SHARES = np.linspace(0, 1, _INTERVALS + 1)


def _waves(shares: np.ndarray) -> np.ndarray:
    return np.sin(np.pi * shares[:, None] * np.arange(1, WAVES + 1))


def fit_bends(path: np.ndarray) -> np.ndarray:
    """Amplitudes (WAVES, J) for joint angles (K, J) along the way, however they are spaced."""
    steps = np.linalg.norm(np.diff(path, axis=0), axis=1)
    travelled = np.append(0, steps.cumsum())
    evenly_spaced = np.column_stack([np.interp(_SHARES * travelled[-1], travelled, angles) for angles in path.T])
    straight = np.linspace(path[0], path[-1], len(_SHARES))
    return _waves(_SHARES).T @ (evenly_spaced - straight) * 2 / _INTERVALS  # a discrete sine transform


def offsets(bends: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """(T, J) rad off the straight line, at `shares` (T,) of the way."""
    return _waves(shares) @ bends
