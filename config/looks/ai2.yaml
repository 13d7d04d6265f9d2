# The cameras of Ai2's cell, from allenai/ToyBlocks, varied as they vary them. Light, table and room are randomized.
extends: randomized
cameras:
  front:
    pose: [0.944958, 0.000714, 0.48414, -0.3265056, 0.6272114, 0.6272114, -0.3265056]
    intrinsics: [393.07, 393.07, 320, 180]
    resolution: [640, 360]
    vary: {position: 0.03, angle: 5, fov: 3}
    keep_in_view: true
  wrist:
    # Ai2 gives this pose from the Robotiq's base, 146 mm behind the tool. It is taken to sit on the tool's +x side,
    # which faces away from the robot at home.
    mount: wrist
    pose: [0.074, -0.031, -0.1241, 0.696237, -0.115543, -0.123511, 0.697603]
    intrinsics: [333.32, 333.32, 320, 180]
    resolution: [640, 360]
    vary: {position: 0.005, angle: 1}
  left:
    pose: [0.15, 0.40, 0.45, 0.151496, -0.317428, 0.844820, -0.403198]
    intrinsics: [264.02, 264.02, 320, 180]
    resolution: [640, 360]
    vary: {position: 0.03, angle: 5, fov: 3}
