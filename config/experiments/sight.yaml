# Demonstrations for a policy that sees: each of a problem of its own, in a look of its own. See docs/learning.md.
fps: 10
tasks:
  - {generator: stack, problems: 1000}
  - {generator: stack, problems: 60, split: validation}
episodes: 1
execution: {wander: 0.8}
render: {size: [96, 96]}
dataset: {paraphrases: true}
