# For the study `paper`: as sight.yaml, but with 300 problems and in the plain look.
fps: 10
tasks:
  - {generator: stack, problems: 300}
  - {generator: stack, problems: 20, split: validation}
episodes: 1
execution: {wander: 0.8}
render: {size: [96, 96], passes: [{name: plain, look: plain}]}
dataset: {paraphrases: true}
