"""Procedural table tops. Each module is a material of its name, with `make(rng) -> Material`; add a file to add one."""
