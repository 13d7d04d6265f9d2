# 32,000 episodes of three-block towers, for a cluster with GPUs. A tenth of the problems use the validation glyphs.
tasks:
  - {generator: towers, start: any, problems: 900}
  - {generator: towers, start: any, problems: 100, split: validation}
episodes: 32
backend: {physics: warp, device: cuda} # not yet run on a GPU; without this line it runs on CPUs
shard_size: 32
