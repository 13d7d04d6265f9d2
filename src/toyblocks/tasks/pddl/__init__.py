"""Problems as PDDL, in and out."""

from toyblocks.tasks.pddl.problems import parse_pddl, read_pddl, to_pddl

__all__ = ["parse_pddl", "read_pddl", "to_pddl"]
