"""One file for each skill: its PDDL actions, its motion and its check. `common/` has what they share."""
