"""Success rates with their intervals, as an SVG figure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from itertools import cycle

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")  # Okabe and Ito's
GRID_COLOUR = "#ddd"
GRID_PERCENTS = (0, 20, 40, 60, 80, 100)

# The layout, in pixels.
PLOT_LEFT = 60
PLOT_TOP = 40
PLOT_WIDTH = 420
PLOT_HEIGHT = 260
PLOT_RIGHT = PLOT_LEFT + PLOT_WIDTH
PLOT_BOTTOM = PLOT_TOP + PLOT_HEIGHT
LEGEND_WIDTH = 230
LINE_HEIGHT = 20
LABEL_GAP = 8  # between the plot and the labels on its left
BASELINE_DROP = 4  # from the middle of a line of text to its baseline

# The share of a column's width over which its series stand side by side.
SPREAD = 0.5
JOINED_SPREAD = 0.25


@dataclass(frozen=True)
class Point:
    series: str
    column: str
    rate: float
    low: float
    high: float


def _y(rate: float) -> float:
    return PLOT_TOP + PLOT_HEIGHT * (1 - rate)


def _x(column: float, column_count: int) -> float:
    """For a place among the columns, where whole numbers are their middles."""
    return PLOT_LEFT + (column + 0.5) * PLOT_WIDTH / column_count


def _text(x: float, y: float, text: str, anchor: str = "middle", colour: str = "black") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" fill="{colour}">{escape(text)}</text>'


def _line(places: Sequence[tuple[float, float]], colour: str) -> str:
    """Through places that are an x and a rate."""
    points = " ".join(f"{x:.1f},{_y(rate):.1f}" for x, rate in places)
    return f'<polyline points="{points}" fill="none" stroke="{colour}" stroke-width="1.5"/>'


def _axes(title: str, axis: str, columns: Sequence[str]) -> Iterator[str]:
    middle = PLOT_LEFT + PLOT_WIDTH / 2
    yield _text(middle, PLOT_TOP - LINE_HEIGHT, f"{title}, with 95% intervals")
    yield _text(middle, PLOT_BOTTOM + 2 * LINE_HEIGHT, axis)
    for percent in GRID_PERCENTS:
        rate = percent / 100
        yield _line([(PLOT_LEFT, rate), (PLOT_RIGHT, rate)], GRID_COLOUR)
        yield _text(PLOT_LEFT - LABEL_GAP, _y(rate) + BASELINE_DROP, f"{percent}%", "end")
    for index, name in enumerate(columns):
        yield _text(_x(index, len(columns)), PLOT_BOTTOM + LINE_HEIGHT, name)


def _series(points: Sequence[Point], columns: list[str], offset: float, colour: str, joined: bool) -> Iterator[str]:
    """`offset` is the share of a column's width by which the series stands right of the middle."""
    places = []
    for point in points:
        x = _x(columns.index(point.column) + offset, len(columns))
        places.append((x, point.rate))
        yield _line([(x, point.low), (x, point.high)], colour)
        yield f'<circle cx="{x:.1f}" cy="{_y(point.rate):.1f}" r="4" fill="{colour}"/>'
    if joined:
        yield _line(places, colour)


def chart(title: str, axis: str, points: Sequence[Point], joined: bool) -> str:
    """Columns are evenly spaced, in the order in which they come. `joined` draws a line through each series."""
    columns = list(dict.fromkeys(point.column for point in points))
    names = list(dict.fromkeys(point.series for point in points))
    spread = JOINED_SPREAD if joined else SPREAD
    width = PLOT_RIGHT + LEGEND_WIDTH
    height = PLOT_TOP + max(PLOT_HEIGHT + 3 * LINE_HEIGHT, LINE_HEIGHT * len(names))

    size = f'width="{width}" height="{height}" viewBox="0 0 {width} {height}"'
    parts = [f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">']
    parts.append('<rect width="100%" height="100%" fill="white"/>')
    parts += _axes(title, axis, columns)
    for (index, name), colour in zip(enumerate(names), cycle(COLOURS)):
        offset = spread * ((index + 0.5) / len(names) - 0.5)
        parts += _series([point for point in points if point.series == name], columns, offset, colour, joined)
        legend_y = PLOT_TOP + LINE_HEIGHT * index + BASELINE_DROP
        parts.append(_text(PLOT_RIGHT + LINE_HEIGHT, legend_y, f"● {name}", "start", colour))
    parts.append("</svg>\n")
    return "\n".join(parts)
