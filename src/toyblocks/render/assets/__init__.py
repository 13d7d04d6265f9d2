"""What is drawn: meshes, glyphs, table tops and environments."""
