"""Atomic files, archives, digests and locks."""
