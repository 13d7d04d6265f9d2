# snakemake --profile slurm results/<experiment>/dataset
executor: slurm

# Your site's settings, all optional; see docs/clusters.md.
config:
  # account: my-lab
  # partition: cpu
  # gpu_partition: gpu
  # gpu_model: h100
  gpu_environments: 256 # the fewest that a simulation job with a GPU is filled with
  jobs_per_gpu: 1 # the processes that share the GPU of one Slurm job
  gpu_flag: gres # `gres` asks with --gres=gpu:1, `gpus` with --gpus=1

jobs: 200 # Slurm jobs queued or running at once
cores: 32 # the most CPUs that one Slurm job asks for
local-cores: 1

retries: 2 # each with twice the memory and time
keep-going: true
latency-wait: 60 # seconds for a shared file system to show a node's files

# squeue works with and without accounting, if MinJobAge exceeds the longest wait between polls, 180 s.
slurm-status-command: squeue
slurm-init-seconds-before-status-checks: 10
