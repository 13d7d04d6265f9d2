# The default look with two more cameras. Film with them by naming them in the experiment:
#   render: {cameras: [front, wrist, side, overhead], passes: [{name: four, look: ../looks/four_cameras.yaml}]}
extends: randomized
cameras:
  side:
    azimuth: {choice: [[-85, -55], [55, 85]]}
    elevation: [15, 35]
    distance: [1.1, 1.4]
    z: 0.2
    fov: [40, 50]
    keep_in_view: true
  overhead:
    x: 0.52
    z: 0
    elevation: [70, 85]
    distance: [1.1, 1.3]
    keep_in_view: true
