# Three-block towers with every glyph readable, in scenes of 4 to 10 blocks.
tasks:
  - {generator: towers, problems: 4}
episodes: 16
