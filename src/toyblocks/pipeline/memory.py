"""How much memory a job asks for, where that follows from its settings."""

import math

from toyblocks.pipeline.jobs.job import Job

#: Python, the libraries and the meshes, by device. CUDA's own libraries take the difference.
RENDER_BASE_MB = {"cpu": 800, "cuda": 2000}
#: For each pixel of each stream. On a CPU that is the renderer's buffers and the encoder's. From a GPU come batches of
#: 64 frames at 4 bytes a pixel besides, of which about three are alive at once.
RENDER_BYTES = {"cpu": 200, "cuda": 200 + 3 * 64 * 4}


def render_megabytes(job: Job) -> int:
    """Of one process that films, in the host's memory."""
    film = job.settings["film"]
    device = job.settings["device"]
    streams = len(film["cameras"]) * (1 + film["depth"] + film["masks"])
    return RENDER_BASE_MB[device] + math.ceil(RENDER_BYTES[device] * streams * math.prod(film["size"]) / 1e6)
