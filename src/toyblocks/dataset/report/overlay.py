"""Labels drawn on a frame, for people to look at."""

import numpy as np
from PIL import Image, ImageDraw, ImageFont

POSITION_COLOUR, TARGET_COLOUR = "#00e5ff", "#ff2bd6"
MIN_WIDTH = 448  # px: smaller frames are enlarged first, so that marks and text stay sharp


def overlaid(
    frame: np.ndarray,
    text: str,
    position: np.ndarray | None = None,
    target: np.ndarray | None = None,
    visible: bool = True,
) -> Image.Image:
    """The frame (H, W, 3) with `text`, a ring at pixel `position` (broken if it is hidden) and a cross at `target`."""
    height, width = frame.shape[:2]
    zoom = -(-MIN_WIDTH // width)
    picture = Image.fromarray(frame).resize((width * zoom, height * zoom), Image.Resampling.BICUBIC)
    draw, radius = ImageDraw.Draw(picture), picture.width / 40
    line = max(2, round(radius / 4))
    if target is not None:
        u, v = target * zoom
        for slope in (radius, -radius):
            draw.line([(u - radius, v - slope), (u + radius, v + slope)], TARGET_COLOUR, line)
    if position is not None:
        u, v = position * zoom
        for colour, rim in (("black", 1), (POSITION_COLOUR, 0)):  # a dark rim, to show on a cyan block too
            box = [u - radius - rim, v - radius - rim, u + radius + rim, v + radius + rim]
            for start in range(0, 360, 90):
                draw.arc(box, start, start + (90 if visible else 45), colour, line + 2 * rim)
    font = ImageFont.load_default(picture.width // 15)
    draw.text((radius, radius / 2), text, "white", font, stroke_width=2, stroke_fill="black")
    return picture
