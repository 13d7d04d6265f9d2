"""The PDDL domain, the search over it, and refinement of its plans against the scene."""
