# A DROID rig: a wide camera on either side of the robot, and one on the wrist. The first and the last are those of
# the DROID simulation in arhanjain/sim-evals, and the second is the first's mirror image. Every lab places the outside
# cameras anew, so they vary widely: put in your own calibration and narrow `vary`.
extends: randomized
cameras:
  exterior_1:
    pose: [0.05, 0.57, 0.66, 0.195029, -0.393059, 0.805121, -0.39906]
    intrinsics: [500, 500, 640, 360]
    resolution: [1280, 720]
    vary: {position: 0.1, angle: 6, fov: 3}
    keep_in_view: true
  exterior_2:
    pose: [0.05, -0.57, 0.66, 0.39906, -0.805121, 0.393059, -0.195029]
    intrinsics: [500, 500, 640, 360]
    resolution: [1280, 720]
    vary: {position: 0.1, angle: 6, fov: 3}
    keep_in_view: true
  wrist:
    mount: wrist
    pose: [0.074, -0.031, -0.1351, 0.692134, -0.110289, -0.113824, 0.704153]
    intrinsics: [666.67, 666.67, 640, 360]
    resolution: [1280, 720]
    vary: {position: 0.005, angle: 1}
