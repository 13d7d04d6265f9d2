# What plain `snakemake` builds. docs/configuration.md lists every key.
tasks:
  - pddl: ../goals/quickstart.pddl
episodes: 8
shard_size: 4 # two shards, so that two cores are kept busy
