"""The rasterizer's Warp code, the same for CPU and CUDA. Each thread owns whole tiles, so nothing races."""
