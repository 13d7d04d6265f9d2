# What conda provides. `envs/relock` solves this, adds the pins of generate.txt and writes cpu.lock.yaml.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - ffmpeg
