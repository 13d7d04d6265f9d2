"""Atomic files, publishing without loss, archives, digests and locks."""
