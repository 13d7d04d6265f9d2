"""From a rasterized tile to its colours, one patch of one surface at a time."""
