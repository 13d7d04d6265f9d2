import json
import re
import shutil
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest

from toyblocks.dataset.report.page import write_report
from toyblocks.dataset.report.summary import ProblemFiles, summarize
from toyblocks.errors import ToyBlocksError
from toyblocks.vecgen.rollout import Frames
from toyblocks.vecgen.storage import write_rollouts

NASTY = "<script>alert(1)</script> & co"


def starting_at_level(rollout, slot, level):
    poses = rollout.frames.block_poses.copy()
    poses[0, slot, 2] = rollout.scene.table_height + (level + 0.5) * rollout.scene.sizes[slot]
    return replace(rollout.frames, block_poses=poses)


@pytest.fixture
def problems(rollouts, tmp_path):
    """One problem delivers two episodes after a failure; the other delivers none."""
    source = rollouts[0]
    pick, place, done = source.attempts[-3:]
    pick = replace(pick, clearing=False)
    clean = replace(source, attempts=(pick, replace(place, clearing=False), done), retries=0, replans=0, misses=())
    clean = replace(clean, frames=starting_at_level(source, pick.blocks[0], 0))
    attempts = (replace(pick, clearing=True), *clean.attempts[1:])
    frames = starting_at_level(source, pick.blocks[0], 1)
    retried = replace(clean, episode=1, frames=frames, attempts=attempts, retries=1, misses=("pick",))
    nothing = Frames(**{key: values[:0] for key, values in vars(source.frames).items()})
    stuck = replace(clean, frames=nothing, attempts=(), failure="no plan", detail=NASTY)
    shards = {
        "good": [clean, retried],
        "good.failed": [replace(clean, episode=1, failure="a block fell")],
        "bad": [],
        "bad.failed": [stuck, replace(stuck, draw=1)],
    }
    for name, stored in shards.items():
        write_rollouts(tmp_path / f"{name}.npz", stored)
    return [
        ProblemFiles(name, 2, [tmp_path / f"{name}.npz"], [tmp_path / f"{name}.failed.npz"]) for name in ("good", "bad")
    ]


def test_the_summary_counts_what_happened(problems, rollouts, tmp_path):
    summary = summarize(problems, tmp_path / "summary.json", {"rollouts": 1.234})
    assert summary == json.loads((tmp_path / "summary.json").read_text())
    assert [summary[key] for key in ("attempted", "verified", "first_try", "missing", "retries")] == [5, 2, 1, 2, 1]
    assert summary["failures"] == {"no plan": 2, "a block fell": 1}
    assert summary["skills"] == {"pick": 2, "place": 2}
    assert summary["actions"]["pick"] == {"completed": 3, "missed": 1, "first_attempt_rate": 0.6667}
    assert summary["clearing"] == {"steps": 1, "episodes": 1, "unstacking_episodes": 1, "either_episodes": 1}
    assert summary["demo_seconds"] == 2 * len(rollouts[0].frames) / 25
    assert summary["stage_seconds"] == {"rollouts": 1.23}
    assert summary["problems"]["good"]["missing"] == []
    assert summary["problems"]["bad"]["missing"] == [
        {"episode": 0, "reason": "no plan", "detail": NASTY},
        {"episode": 1, "reason": "not attempted", "detail": ""},
    ]
    coverage = summary["coverage"]
    (cell,) = np.argwhere(coverage["targets"])
    centre = np.add(coverage["lower"], (cell + 0.5) * coverage["cell"])
    assert np.abs(centre - rollouts[0].attempts[-2].target[:2]).max() <= coverage["cell"] / 2
    assert np.sum(coverage["starts"]) == 8


def test_a_cut_shard_is_not_counted_as_a_small_one(problems, tmp_path):
    (tmp_path / "good.npz").write_bytes((tmp_path / "good.npz").read_bytes()[:5000])
    with pytest.raises(ToyBlocksError, match=r"good\.npz"):
        summarize(problems, tmp_path / "summary.json")
    assert not (tmp_path / "summary.json").exists()


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for key, value in attributes if key in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_stands_alone_and_keeps_text_as_text(problems, dataset, tmp_path):
    summarize(problems, tmp_path / "summary.json", {"rollouts": 3, "merge": 1})
    write_report(tmp_path / "summary.json", dataset, tmp_path / "report.html", NASTY)
    page = Page(tmp_path / "report.html")
    assert "script" not in page.tags
    assert page.text.count(NASTY) == 3  # title, heading, and why an episode is missing
    assert all(link.startswith("data:") for link in page.links)
    assert (page.tags.count("img"), page.tags.count("svg")) == (30, 2)
    assert all(text in page.text for text in ("40.0%yield", "20.0%verified with", "a block fell", "merge1 s25.0%"))


def test_there_is_a_report_even_if_nothing_was_verified(problems, tmp_path):
    summarize(problems[1:], tmp_path / "summary.json")
    write_report(tmp_path / "summary.json", None, tmp_path / "report.html", "hopeless")
    assert "0.0%yield" in Page(tmp_path / "report.html").text


@pytest.fixture
def interrupted_report(rollouts, dataset, tmp_path):
    """Of four verified episodes, one of which has a grasp that was made to fail. The last is 37.2 s long."""
    first, second, third, fourth = rollouts
    spoiled = replace(first.attempts[0], failed=True, interruption="drop", length=0)
    first = replace(first, attempts=(spoiled, *first.attempts), retries=1)
    stretched = np.linspace(0, len(fourth.frames) - 1, 930).astype(int)
    fourth = replace(fourth, frames=Frames(**{key: values[stretched] for key, values in vars(fourth.frames).items()}))
    write_rollouts(tmp_path / "all.npz", [first, second, third, fourth])
    name = "towers_validation_3fa2c1_with_a_long_name_0000"
    summarize([ProblemFiles(name, None, [tmp_path / "all.npz"], [])], tmp_path / "summary.json", {"rollouts": 3})
    write_report(tmp_path / "summary.json", dataset, tmp_path / "report.html", "interrupted")
    return tmp_path / "report.html"


def test_the_reports_figures_agree_with_one_another(interrupted_report):
    text = " ".join(Page(interrupted_report).text.split())
    assert "100.0%yield 75.0%verified with no retry" in text
    assert "Every episode reached its goal. 1 of the 4 verified episodes needed more than one try, with 1 retry" in text
    assert "1 grasp was interrupted on purpose" in text
    assert "holds 4 of the verified episodes, each filmed 2 times" in text
    shortest, longest = re.findall(r"(\d+) to (\d+) s", text)[-1]
    assert int(shortest) <= 37.2 < int(longest)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_report_fits_a_phone_and_its_frames_can_be_enlarged(interrupted_report):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page()
        for width in (1200, 700, 390):
            page.set_viewport_size({"width": width, "height": 800})
            page.goto(interrupted_report.as_uri())
            edges = "[...document.querySelectorAll('body *')].map(element => element.getBoundingClientRect().right)"
            assert max(page.evaluate(edges)) <= width
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        frame = page.locator(".strip img").first
        assert 150 < frame.bounding_box()["width"] < 200
        frame.click()
        assert frame.bounding_box()["width"] == 390
        frame.click()
        assert frame.bounding_box()["width"] < 200
        browser.close()
