# A DROID rig, at the rate and picture size of DROID's dataset: fit for `toyblocks export lerobot --layout droid`.
# From the outside cameras a block spans about six pixels, so the tasks go by colour and not by letter.
robot: fr3_robotiq
fps: 15
tasks:
  - {generator: stack, problems: 2, kinds: [colour]}
  - {generator: sort, problems: 2, kinds: [colour]}
episodes: 4
render:
  size: [320, 180]
  cameras: [exterior_1, exterior_2, wrist]
  passes:
    - {name: rig, look: ../looks/droid.yaml}
