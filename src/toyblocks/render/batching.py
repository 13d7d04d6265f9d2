"""How many frames the render stage draws at a time, and the memory that takes. It imports nothing heavy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class _Batching:
    pixels: int  # in one camera's batch, unless a single picture has more
    most_frames: int


#: A CPU's batch spreads Python's cost and fits the last cache. A GPU's has a tile for each thread of an H100.
_BATCHINGS = {"cpu": _Batching(1_000_000, 32), "cuda": _Batching(13_000_000, 256)}
BACKLOG = 2  # batches that may wait for one encoder, so that it has work while a GPU draws the next

PROCESS_MEGABYTES = {"cpu": 400, "cuda": 1500}  # libraries, kernels and shared assets; CUDA's is an estimate
EPISODE_MEGABYTES = 100  # triangles, shadow maps and textures
ENCODER_BYTES = 40  # for each pixel of each video
WORD_BYTES = 4  # for a pixel of a picture, a depth or a mask
CPU_BATCHES = 4  # the renderer's own, the copy being encoded, the one before that, and the encoder's planes


def frames_in_batch(device: str, size: tuple[int, int]) -> int:
    batching = _BATCHINGS[device]
    return min(max(batching.pixels // (size[0] * size[1]), 1), batching.most_frames)


def host_megabytes(device: str, size: tuple[int, int], videos: int, episodes_at_once: int = 1) -> int:
    """The most that a render job takes of the host's memory, with that many `videos` of each episode."""
    batches = CPU_BATCHES if device == "cpu" else BACKLOG + 3
    pixel_bytes = ENCODER_BYTES + batches * frames_in_batch(device, size) * WORD_BYTES
    episode = EPISODE_MEGABYTES + videos * size[0] * size[1] * pixel_bytes // 10**6
    return PROCESS_MEGABYTES[device] + episodes_at_once * episode
