"""Search strategies: what they are shown, what they may ask for, and how one is found by name."""
