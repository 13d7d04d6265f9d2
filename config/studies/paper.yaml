# snakemake results/paper: all of it. snakemake results/paper/comparisons/wander: one comparison. See docs/studies.md.
data: paper_data
training: {steps: 6000}
policies:
  # Given the blocks' poses.
  few: {demonstrations: 76} # one of each problem
  some: {demonstrations: 304}
  all: {}
  no_recovery: {recovery: false}
  # Given pictures. Each of the others differs from `baseline` in one thing.
  baseline: &baseline {data: sight, input: images, demonstrations: 300, steps: 1200}
  second_seed: {<<: *baseline, seed: 1}
  plain: {<<: *baseline, data: paper_plain}
  no_wander: {<<: *baseline, data: paper_no_wander}
  left: {<<: *baseline, data: paper_left}
  hundred: {<<: *baseline, demonstrations: 100}
  thousand: {<<: *baseline, demonstrations: 1000}
tests:
  stack: {generator: stack, start: any, problems: 200}
  flip: {generator: flip, start: any, problems: 40}
  rotate: {generator: rotate, start: any, problems: 40}
  towers: {generator: towers, start: any, problems: 40}
  unseen: &unseen {data: sight, generator: stack, problems: 100, time_limit: 12} # s: twice what a clean try takes
  plain: {<<: *unseen, data: paper_plain}
  lighting: {<<: *unseen, suite: lighting}
  left: {<<: *unseen, region: {y: [-0.26, 0]}}
  right: {<<: *unseen, region: {y: [0, 0.26]}}
comparisons:
  looks:
    title: Trained in
    policies: {randomized looks: baseline, the plain look: plain}
    tests: {tested in the plain look: plain, in unseen looks: unseen, in harsher light: lighting}
  wander:
    title: Trained
    policies: {with wander: baseline, without: no_wander}
    tests: {tested in unseen looks: unseen}
  region:
    title: Trained on
    policies: {the whole table: baseline, the left half: left}
    tests: {tested on the left: left, on the right: right}
  demonstrations:
    title: Demonstrations
    policies: {100: hundred, 300: baseline, 1000: thousand}
    tests: {tested in unseen looks: unseen}
  seed:
    title: Seed of the training
    policies: {first: baseline, second: second_seed}
    tests: {tested in unseen looks: unseen}
