"""The episodes that an evaluation runs."""
