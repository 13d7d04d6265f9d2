"""HTML for the text, the timeline and the list beside the 3D scene."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment

from toyblocks.skills.registry import SKILLS
from toyblocks.vecgen.rollout import Attempt, Rollout

FAILED_COLOUR = "#d9482b"
DONE_COLOUR = "#777"  # also of a skill whose plug-in is not installed


@dataclass(frozen=True)
class Bar:
    """One try at a segment, on the timeline."""

    label: str
    title: str
    colour: str
    start: int
    length: int


@cache
def _macros() -> Any:
    source = Path(__file__).with_name("panels.html.jinja").read_text(encoding="utf-8")
    return Environment(autoescape=True).from_string(source, {"failed_colour": FAILED_COLOUR}).module


def html(macro: str, *arguments: Any, **named: Any) -> str:
    """What a macro of panels.html.jinja makes. All text is escaped."""
    return str(getattr(_macros(), macro)(*arguments, **named)).strip()


def _step_title(tried: Attempt, rollout: Rollout) -> str:
    flags = [name for name in ("failed", "recovery", "clearing") if getattr(tried, name)]
    return " ".join([tried.step(rollout.scene.names), *flags])


def _colour(tried: Attempt) -> str:
    if tried.failed:
        return FAILED_COLOUR
    return SKILLS[tried.skill].colour if tried.skill in SKILLS else DONE_COLOUR


def timeline(rollout: Rollout) -> str:
    """A bar and a button for each try at a segment."""
    bars = []
    start = 0
    for tried in rollout.attempts:
        bars.append(Bar(tried.action, _step_title(tried, rollout), _colour(tried), start, tried.length))
        start += tried.length
    return html("timeline", bars, len(rollout.frames))


def now(rollout: Rollout, row: int) -> str:
    """What frame `row` is for. It also moves the timeline's cursor there."""
    if not len(rollout.frames):
        return ""
    attempt = int(rollout.attempt_index[row])
    doing = f"{_step_title(rollout.attempts[attempt], rollout)}, {rollout.frames.phase[row]}"
    return html("now", row, len(rollout.frames), rollout.scene.clock.seconds(row), attempt, doing)
