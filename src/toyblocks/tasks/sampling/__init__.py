"""Drawing start scenes from a problem."""
