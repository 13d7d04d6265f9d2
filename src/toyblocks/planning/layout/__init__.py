"""Homes: where on the table blocks have to end, so that the goal's facts about positions are true."""

from toyblocks.planning.layout.descent import find_homes

__all__ = ["find_homes"]
