"""Batched inverse kinematics, collision checks and trajectories."""
