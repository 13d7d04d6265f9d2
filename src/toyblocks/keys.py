"""Random numbers by key, so that no draw depends on what else was drawn, or in which process."""

import hashlib
import json

import numpy as np

type Key = tuple[int | str, ...]


def keyed_rng(*key: int | str) -> np.random.Generator:
    """A generator that depends on `key` alone, such as (seed, problem, episode, purpose)."""
    text = json.dumps([part if isinstance(part, str) else int(part) for part in key])
    return np.random.default_rng(int.from_bytes(hashlib.blake2b(text.encode(), digest_size=16).digest()))
