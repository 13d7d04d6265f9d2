# An SO-101 with two webcams, at LeRobot's usual rate and size: fit for `toyblocks export lerobot --layout so101`.
# The cameras are those of the default look, which fits them to the robot.
robot: so101
fps: 30
tasks:
  - {generator: stack, problems: 4}
episodes: 4
render:
  size: [640, 480]
  cameras: [front, wrist]
