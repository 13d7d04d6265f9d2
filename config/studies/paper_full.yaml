# snakemake --profile slurm --cores 16 results/paper_full: the full setting, for a cluster with GPUs. It has not been run.
data: paper_full_data
training: {steps: 200000, width: 384, depth: 6, learning_rate: 0.001}
policies:
  poses_500: {demonstrations: 500}
  poses_2000: {demonstrations: 2000}
  poses: {}
  poses_500_no_recovery: {demonstrations: 500, recovery: false}
  poses_2000_no_recovery: {demonstrations: 2000, recovery: false}
  poses_no_recovery: {recovery: false}
  images_500: {input: images, demonstrations: 500}
  images_2000: {input: images, demonstrations: 2000}
  images: {input: images}
  images_no_recovery: {input: images, recovery: false}
tests:
  stack: {generator: stack, problems: 1000}
  flip: {generator: flip, problems: 500}
  rotate: {generator: rotate, problems: 500}
  towers: {generator: towers, problems: 200}
device: cuda
workers: 15
