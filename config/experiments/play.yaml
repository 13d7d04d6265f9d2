# Play: 2 problems of 2 scenes each, with 40 goals in a row in every scene. One grasp in ten slips and is recovered.
tasks:
  - {generator: play, problems: 2}
episodes: 2
shard_size: 1
execution: {interrupted_grasps: 0.1}
