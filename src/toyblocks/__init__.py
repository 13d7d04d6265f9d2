"""ToyBlocks: verified robot demonstrations from a goal.

The names in `__all__` are the public Python API. Each is imported when first used, so importing the package is cheap.
"""

import importlib
from typing import Any

from toyblocks.released import keep_old_imports

keep_old_imports()

_HOMES = {
    "InputError": ".errors",
    "ToyBlocksError": ".errors",
    "read_pddl": ".tasks.pddl.problems",
    "problem_from_sentence": ".tasks.language.sentences",
    "PhysicsSettings": ".tasks.physics",
    "ExecutionSettings": ".vecgen.settings",
    "generate": ".vecgen.generation.episodes",
    "replay": ".sim.replay",
    "Turn": ".tasks.strategies.view",
    "View": ".tasks.strategies.view",
    "Look": ".render.look.schema",
    "Renderer": ".render.renderer",
    "Dataset": ".dataset.reading.reader",
    "read_episode": ".dataset.reading.reader",
    "read_episodes": ".dataset.reading.reader",
    "BlocksEnv": ".evaluation.env.environments",
    "BlocksVectorEnv": ".evaluation.env.environments",
    "Expert": ".evaluation.oracles.expert",
    "evaluate": ".evaluation.evaluate",
    "ChunkDataset": ".learning.samples.chunk_dataset",
    # For plug-ins.
    "RobotDefinition": ".robots",
    "Material": ".render.assets.materials",
    "Generator": ".tasks.entries",
    "Draft": ".tasks.entries",
    "Fact": ".world.formulas",
    "And": ".world.formulas",
    "Or": ".world.formulas",
    "Not": ".world.formulas",
    "Predicate": ".world.predicates",
    "PositionPredicate": ".world.predicates",
    "OrientationPredicate": ".world.predicates",
    "English": ".world.predicates",
    "Scene": ".world.scene",
    "Skill": ".skills.base",
    "Request": ".skills.base",
    "Fit": ".skills.base",
    "Blocked": ".skills.base",
    "carry": ".skills.common.carrying",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'toyblocks' has no attribute '{name}'")
    return getattr(importlib.import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return __all__
