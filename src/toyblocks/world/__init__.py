"""Blocks, orientations, the robot and scenes; facts measured from poses."""
