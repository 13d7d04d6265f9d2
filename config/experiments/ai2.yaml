# Ai2's cell: an FR3 with a Robotiq gripper, their cameras, and blocks with a capital and a small letter.
robot: fr3_robotiq
fps: 25
glyph_faces: two
tasks: # the front camera doesn't see the near edge of the robot's workspace, so `region` leaves that out
  - {generator: spell, problems: 2, length: 3, region: {x: [0.34, 0.6], y: [-0.26, 0.26]}}
  - {generator: towers, problems: 2, region: {x: [0.34, 0.6], y: [-0.26, 0.26]}}
episodes: 4
render:
  size: [640, 360]
  cameras: [front, wrist] # the look also has `left`
  passes:
    - {name: cell, look: ../looks/ai2.yaml}
