# The demonstrations of the study `paper_full`: 16,000 filmed episodes, for a cluster.
tasks:
  - {generator: stack, problems: 200}
  - {generator: flip, problems: 120}
  - {generator: rotate, problems: 80}
  - {generator: towers, problems: 100}
episodes: 32
shard_size: 32
execution: {interrupted_grasps: 0.2}
