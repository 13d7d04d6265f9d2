# The default look. Every range is drawn anew for each episode and copy.
environment:
  source: [packaged, room]
  rotation: [0, 360]
  strength: [0.25, 0.55]
  seed: [0, 2147483647]
key_lights:
  count: {choice: [1, 1, 2]}
  azimuth: [-150, 150]
  elevation: [35, 80]
  strength: [0.5, 1.0]
  temperature: [4300, 8500]
  tint: [-0.15, 0.15]
  softness: [0.05, 1]
fill_lights:
  count: [1, 2]
  azimuth: [-80, 80]
  elevation: [5, 45]
  strength: [0.15, 0.35]
  temperature: [4000, 10000]
  tint: [-0.2, 0.2]
  softness: [0.5, 1]
table:
  material: procedural
  seed: [0, 2147483647]
  scale: [0.45, 0.8]
  rotation: {choice: [0, 90, [0, 180]]}
  brightness: [0.8, 1.15]
  gloss: [0, 1]
blocks:
  gloss: [0, 1]
  bevel: [0.03, 0.09]
  wood: [0, 1]
  seed: [0, 2147483647]
sensor:
  exposure: [-0.3, 0.25]
  white_balance: [5800, 7400]
  tint: [-0.1, 0.1]
  noise: [0, 0.012]
  seed: [0, 2147483647]
cameras:
  front:
    x: [0.46, 0.54]
    y: [-0.04, 0.04]
    z: [0.04, 0.24]
    distance: [0.85, 1.25]
    azimuth: [-20, 20]
    elevation: [18, 45]
    roll: [-4, 4]
    fov: [30, 45]
    shift_x: [-0.03, 0.03]
    shift_y: [-0.03, 0.03]
  wrist:
    x: [-0.005, 0.005]
    y: [-0.005, 0.005]
    z: [-0.057, -0.047]
    distance: [0.126, 0.138]
    azimuth: [-4, 4]
    elevation: [52, 58]
    roll: [-3, 3]
    fov: [73, 87]
    shift_x: [-0.02, 0.02]
    shift_y: [-0.02, 0.02]
