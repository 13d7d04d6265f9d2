"""Training samples for low-level and high-level policies."""
