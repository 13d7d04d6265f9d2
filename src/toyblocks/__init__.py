"""ToyBlocks: verified robot demonstrations from a goal.

The names in `__all__` are the public Python API. Each is imported when first used, so importing the package is cheap.
"""

import importlib
from typing import Any

_HOMES = {
    "InputError": ".errors",
    "ToyBlocksError": ".errors",
    "read_pddl": ".tasks.pddl",
    "problem_from_sentence": ".tasks.sentences",
    "PhysicsSettings": ".tasks.physics",
    "ExecutionSettings": ".vecgen.settings",
    "generate": ".generation.episodes",
    "replay": ".sim.replay",
    "Turn": ".play.sight",
    "View": ".play.sight",
    "Look": ".render.look",
    "Renderer": ".render.renderer",
    "Dataset": ".dataset.reader",
    "read_episode": ".dataset.reader",
    "read_episodes": ".dataset.reader",
    "BlocksEnv": ".evaluation.env",
    "BlocksVectorEnv": ".evaluation.env",
    "Expert": ".evaluation.expert",
    "evaluate": ".evaluation.evaluate",
    "ChunkDataset": ".learning.samples",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'toyblocks' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
