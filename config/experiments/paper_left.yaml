# For the study `paper`: as sight.yaml, but with 300 problems and on the left half of the table.
fps: 10
tasks:
  - {generator: stack, problems: 300, region: {y: [-0.26, 0]}}
  - {generator: stack, problems: 20, split: validation, region: {y: [-0.26, 0]}}
episodes: 1
execution: {wander: 0.8}
render: {size: [96, 96]}
dataset: {paraphrases: true}
