"""ToyBlocks: verified robot demonstrations from a goal."""
