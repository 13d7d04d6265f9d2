# A look for one particular lab: a bare bench indoors, and a front camera that stands about where the real one does.
extends: randomized
environment:
  source: [room, warehouse, studio]
table:
  material: [metal, laminate]
  rotation: 0
key_lights:
  count: 2
  elevation: [60, 85]
  temperature: [4800, 6000]
  softness: [0.6, 1]
cameras:
  front:
    z: [0.1, 0.14]
    distance: [0.95, 1.05]
    azimuth: [-3, 3]
    elevation: [29, 35]
    roll: [-1, 1]
    fov: 38
