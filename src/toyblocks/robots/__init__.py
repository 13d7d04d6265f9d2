"""Robots: an arm, a gripper and a workspace."""
