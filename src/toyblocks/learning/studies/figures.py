"""Success rates with their intervals, as an SVG figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from html import escape
from itertools import cycle

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")  # Okabe and Ito's
LEFT, TOP, WIDTH, HEIGHT, LEGEND, LINE = 60, 40, 420, 260, 230, 20  # px
DODGE = 0.5  # of a column's width, over which its series stand side by side


@dataclass(frozen=True)
class Point:
    series: str
    column: str
    rate: float
    low: float
    high: float


def _y(rate: float) -> float:
    return TOP + HEIGHT * (1 - rate)


def _text(x: float, y: float, text: str, anchor: str = "middle", colour: str = "black") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{colour}">{escape(text)}</text>'


def _line(places: Sequence[tuple[float, float]], colour: str) -> str:
    points = " ".join(f"{x:.1f},{_y(rate):.1f}" for x, rate in places)
    return f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="1.5"/>'


def chart(title: str, axis: str, points: Sequence[Point], joined: bool) -> str:
    """Columns are evenly spaced, in the order in which they come. `joined` draws a line through each series."""
    columns, series = (list(dict.fromkeys(getattr(one, key) for one in points)) for key in ("column", "series"))
    pitch, middle = WIDTH / max(len(columns), 1), LEFT + WIDTH / 2
    parts = [_text(middle, TOP - LINE, f"{title}, with 95% intervals"), _text(middle, _y(0) + 2 * LINE, axis)]
    for percent in range(0, 101, 20):
        parts.append(_line([(LEFT, percent / 100), (LEFT + WIDTH, percent / 100)], "#ddd"))
        parts.append(_text(LEFT - 8, _y(percent / 100) + 4, f"{percent}%", "end"))
    parts += [_text(LEFT + (index + 0.5) * pitch, _y(0) + LINE, name) for index, name in enumerate(columns)]
    for (index, name), colour in zip(enumerate(series), cycle(COLOURS)):
        within = 0.5 + DODGE * ((index + 0.5) / len(series) - 0.5) / (2 if joined else 1)
        own = [(LEFT + (columns.index(one.column) + within) * pitch, one) for one in points if one.series == name]
        for x, one in own:
            parts.append(_line([(x, one.low), (x, one.high)], colour))
            parts.append(f'<circle cx="{x:.1f}" cy="{_y(one.rate):.1f}" r="4" fill="{colour}"/>')
        parts += [_line([(x, one.rate) for x, one in own], colour)] * joined
        parts.append(_text(LEFT + WIDTH + LINE, TOP + LINE * index + 4, f"● {name}", "start", colour))
    size = f'width="{LEFT + WIDTH + LEGEND}" height="{TOP + max(HEIGHT + 3 * LINE, LINE * len(series))}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([head, '<rect width="100%" height="100%" fill="white"/>', *parts, "</svg>\n"])
