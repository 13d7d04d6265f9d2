# For the study `paper`: as sight.yaml, but with 300 problems and without wander.
fps: 10
tasks:
  - {generator: stack, problems: 300}
  - {generator: stack, problems: 20, split: validation}
episodes: 1
render: {size: [96, 96]}
dataset: {paraphrases: true}
