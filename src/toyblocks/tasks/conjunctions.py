"""TRANSITION: `listed` is in tasks.vocabulary; `Condition` and `fact_of` are in world.formulas."""

from toyblocks.tasks.vocabulary import listed
from toyblocks.world.formulas import Condition, fact_of

__all__ = ["Condition", "fact_of", "listed"]
