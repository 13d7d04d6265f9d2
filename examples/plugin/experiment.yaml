# Install the plug-in with `pip install examples/plugin`, then: toyblocks run examples/plugin/experiment.yaml
tasks:
  - {generator: diagonals, blocks: 2, problems: 2}
  - {goal: the red block is diagonal and the green block is on the blue block}
episodes: 2
