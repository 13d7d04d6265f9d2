"""The choices of `toyblocks bench`, apart from its code so that the command line starts quickly."""

SIZES = ("quick", "default", "full")
PARTS = ("stack", "towers", "flip", "rotate", "play", "interrupted", "search", "render", "render_short")
