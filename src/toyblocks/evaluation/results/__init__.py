"""Measuring episodes, and the folder of results."""
