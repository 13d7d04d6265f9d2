"""The rasterizer."""
