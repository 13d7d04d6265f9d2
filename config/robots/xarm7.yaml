# A robot file: the UFactory xArm 7 with a Robotiq 2F-85. Everything that is not said here is read or measured.
name: xarm7_robotiq
title: UFactory xArm 7 with a Robotiq 2F-85
arm:
  package: example-robot-data   # leave this out for a model of your own, and give its path from this file
  model: cmeel.prefix/share/example-robot-data/robots/xarm_description/urdf/xarm7.urdf
  credit: The xArm 7's model is UFactory's (BSD-3-Clause), from the example-robot-data package.
  joints: [joint1, joint2, joint3, joint4, joint5, joint6, joint7]
  flange: link_eef
gripper: robotiq_2f85
