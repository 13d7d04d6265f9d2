# The demonstrations of the study `paper`: 912 episodes without video. A fifth of the grasps go wrong on purpose.
tasks:
  - {generator: stack, start: any, problems: 32}
  - {generator: flip, start: any, problems: 20}
  - {generator: rotate, start: any, problems: 8}
  - {generator: towers, start: any, problems: 16}
episodes: 12
execution: {interrupted_grasps: 0.2}
render: {passes: []}
