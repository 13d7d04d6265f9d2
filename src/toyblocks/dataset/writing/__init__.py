"""Writing a LeRobot dataset: merging shards, then annotating."""
