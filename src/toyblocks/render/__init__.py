"""Pictures of recorded or live scenes: looks, cameras, the rasterizer and video."""
