# snakemake results/paper: the small setting, for two cores. See docs/learning.md.
data: paper_data
training: {steps: 6000}
policies:
  few: {demonstrations: 76} # one of each problem
  some: {demonstrations: 304}
  all: {}
  no_recovery: {recovery: false}
tests:
  stack: {generator: stack, start: any, problems: 200}
  flip: {generator: flip, start: any, problems: 40}
  rotate: {generator: rotate, start: any, problems: 40}
  towers: {generator: towers, start: any, problems: 40}
