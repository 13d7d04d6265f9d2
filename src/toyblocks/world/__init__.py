"""Blocks, regions, orientations, the clock and scenes; facts measured from poses."""
