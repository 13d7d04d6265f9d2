"""What `toyblocks check` verifies."""
