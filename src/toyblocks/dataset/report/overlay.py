"""Labels drawn on a frame, for people to look at."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont

POSITION_COLOUR = "#00e5ff"
TARGET_COLOUR = "#ff2bd6"
MIN_WIDTH = 448  # px: smaller frames are enlarged first, so that marks and text stay sharp
MARK_RADIUS = 1 / 40  # of the picture's width
TEXT_HEIGHT = 1 / 15  # of the picture's width
TEXT_OUTLINE = 2  # px


def _line_width(radius: float) -> int:
    return max(2, round(radius / 4))


def _draw_cross(draw: ImageDraw.ImageDraw, centre: np.ndarray, radius: float) -> None:
    u, v = centre
    for rise in (radius, -radius):
        draw.line([(u - radius, v - rise), (u + radius, v + rise)], TARGET_COLOUR, _line_width(radius))


def _draw_ring(draw: ImageDraw.ImageDraw, centre: np.ndarray, radius: float, whole: bool) -> None:
    u, v = centre
    arc_degrees = 90 if whole else 45
    for colour, rim in (("black", 1), (POSITION_COLOUR, 0)):  # a dark rim, to show on a cyan block too
        reach = radius + rim
        box = [u - reach, v - reach, u + reach, v + reach]
        for quarter in range(0, 360, 90):
            draw.arc(box, quarter, quarter + arc_degrees, colour, _line_width(radius) + 2 * rim)


def overlaid(
    frame: np.ndarray,
    text: str,
    position: np.ndarray | None = None,
    target: np.ndarray | None = None,
    visible: bool = True,
) -> Image.Image:
    """The frame (H, W, 3) with `text`, a ring at pixel `position` (broken if it is hidden) and a cross at `target`."""
    height, width = frame.shape[:2]
    zoom = math.ceil(MIN_WIDTH / width)
    picture = Image.fromarray(frame).resize((width * zoom, height * zoom), Image.Resampling.BICUBIC)
    draw = ImageDraw.Draw(picture)
    radius = MARK_RADIUS * picture.width
    if target is not None:
        _draw_cross(draw, target * zoom, radius)
    if position is not None:
        _draw_ring(draw, position * zoom, radius, whole=visible)
    font = ImageFont.load_default(int(TEXT_HEIGHT * picture.width))
    draw.text((radius, radius / 2), text, "white", font, stroke_width=TEXT_OUTLINE, stroke_fill="black")
    return picture
