"""The expert, and the oracle at each level."""
