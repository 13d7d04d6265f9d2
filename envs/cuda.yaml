# What conda provides. `envs/relock` solves this, adds the pins of all.txt and writes cuda.lock.yaml.
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - ffmpeg # TorchCodec decodes with its shared libraries
  - cuda-version=13.2 # the CUDA that the torch of all.txt is built for
  - cuda-cudart
  - cuda-nvrtc
