# Three-block towers with every glyph readable, in scenes of 4 to 10 blocks.
# Glyphs may start face down, which is the hardest start.
tasks:
  - {generator: towers, start: any, problems: 4}
episodes: 16
