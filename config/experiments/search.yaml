# Search: find one hidden letter, and find both copies of one. Faces are blank, so nothing gives the letter away.
tasks:
  - {generator: search, problems: 2}
  - {generator: search, problems: 2, copies: 2}
episodes: 4
render:
  passes:
    - {name: blank, look: {extends: randomized, blocks: {marks: false}}}
