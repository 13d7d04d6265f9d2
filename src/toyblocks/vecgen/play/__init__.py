"""Goals that come from the scene, not from a problem: play and search."""
