"""`toyblocks view` in Chromium, with no network but the viewer's own port."""

import io
import re
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

from toyblocks.cli import main
from toyblocks.dataset.settings import DatasetSettings
from toyblocks.dataset.writing.annotate import annotate
from toyblocks.dataset.writing.merge import merge
from toyblocks.dataset.writing.provenance import Provenance
from toyblocks.dataset.writing.sources import ShardFiles
from toyblocks.render.settings import RenderSettings
from toyblocks.render.stage import render_shard
from toyblocks.vecgen.rollout import Frames
from toyblocks.vecgen.storage import write_rollouts
from toyblocks.viewer.panels import Screen
from toyblocks.viewer.player import Player, open_server
from toyblocks.viewer.playlists import find_playlists

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
PATIENCE = 120_000  # ms: WebGL runs in software
DETAIL = "<img src=x> is in the way"
SIDE = 64


@pytest.fixture(scope="module")
def experiment(rollouts, tmp_path_factory):
    """A results folder with two filmed episodes and one failure."""
    folder, source = tmp_path_factory.mktemp("experiment"), rollouts[0]
    shard = folder / "rollouts/stack/0000.npz"
    write_rollouts(shard, rollouts[:2])
    nothing = Frames(**{key: values[:0] for key, values in vars(source.frames).items()})
    write_rollouts(
        shard.with_suffix(".failed.npz"),
        [replace(source, frames=nothing, attempts=(), failure="no plan", detail=DETAIL)],
    )
    settings = RenderSettings(
        size=(SIDE, SIDE), cameras=["front"], depth=True, masks=True, passes=[{"name": "a", "look": "plain"}]
    )
    render_shard(shard, folder / "film", settings.film("a"), seed=0, copy=0)
    merge([ShardFiles(shard, {("a", 0): folder / "film"})], folder / "merged", DatasetSettings())
    annotate(folder / "merged", folder / "dataset", DatasetSettings(), Provenance("toy", {}, []))
    return folder


@pytest.fixture
def address(experiment):
    command = [sys.executable, "-m", "toyblocks.cli", "view", str(experiment), "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as viewer:
        try:
            yield next(line for line in viewer.stdout if line.startswith("Open ")).split()[1]
        finally:
            viewer.terminate()


def near(picture, colour, tolerance=60):
    """(n, 2) the columns and rows of the pixels that have this colour."""
    return np.argwhere(np.abs(np.asarray(picture.convert("RGB"), int) - colour).max(axis=2) < tolerance)[:, ::-1]


def eventually(page, condition):
    for _ in range(PATIENCE // 500):
        if condition():
            return True
        page.wait_for_timeout(500)
    return False


@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on PATH")
def test_a_dataset_and_its_failures_play_in_the_browser(address, experiment, rollouts):
    assert address.startswith("http://127.0.0.1:")
    expect.set_options(timeout=PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--enable-unsafe-swiftshader"])
        page, requests, errors = browser.new_page(viewport={"width": 1200, "height": 560}), [], []
        page.set_default_timeout(PATIENCE)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        caption, now = page.locator("#caption"), page.locator("#now")
        expect(caption).to_contain_text("Put the red block on the green block.")
        expect(now).to_contain_text("frame 0,")
        page.get_by_label("Play").check()
        expect(now).to_contain_text(re.compile("frame [1-9]"))
        page.get_by_label("Play").uncheck()

        page.get_by_role("button", name="Next").click()
        expect(caption).to_contain_text("red_on_green/1")
        attempts = rollouts[1].attempts
        expect(page.locator(".segment")).to_have_text([tried.action for tried in attempts])
        page.get_by_role("combobox", name="Segment").click()
        page.get_by_role("option", name="(place red green)").click()
        row = sum(tried.length for tried in attempts[:-2])
        expect(now).to_contain_text(f"frame {row}, {row / 25:.2f} s: (place red green)")

        def seen(element):
            return Image.open(io.BytesIO(page.screenshot(clip=element.bounding_box())))

        def video_is_marked():
            """The ring is where the labels put the block."""
            picture = seen(page.locator("img[src^='blob:']").first)
            ring = near(picture, [0, 229, 255]) * SIDE / picture.width
            return len(ring) > 20 and np.abs((ring.min(axis=0) + ring.max(axis=0)) / 2 - position).max() < 1

        def scene_has_the_red_block():
            red, green, blue = np.asarray(seen(page.locator("canvas").first).convert("RGB"), int).T
            return ((red > 2 * green + 60) & (red > 2 * blue + 60)).sum() > 10

        position = pq.read_table(experiment / "dataset/data")["goal.position"][len(rollouts[0].frames) + row].as_py()
        assert eventually(page, video_is_marked)
        assert eventually(page, scene_has_the_red_block)

        page.get_by_role("combobox", name="Show").click()
        page.get_by_role("option", name="failures").click()
        expect(caption).to_contain_text(f"Failed: no plan {DETAIL}")
        expect(page.locator("#timeline")).to_contain_text("never moved")
        browser.close()
    assert errors == []
    assert all(url.startswith((address, "blob:", "data:")) for url in requests)


def test_a_jump_shows_the_same_picture_as_playing_up_to_it(experiment):
    take = find_playlists(experiment / "dataset")[0].load(1)
    assert list(take.videos) == ["front", "front_depth", "front_mask"]
    for name in take.videos:
        screen = Screen(take, name)
        played = [screen.picture(row) for row in range(0, 60, 3)]
        assert not np.array_equal(played[0], played[-1])
        for step in (11, 0, 19, 19):
            assert np.array_equal(screen.picture(3 * step), played[step])


def test_a_damaged_video_is_reported_on_the_page_and_the_failures_still_play(experiment, tmp_path):
    damaged = shutil.copytree(experiment, tmp_path / "experiment")
    next(damaged.glob("dataset/videos/*front/*/*.mp4")).write_bytes(b"")
    server = open_server("127.0.0.1", 0)
    try:
        player = Player(server, find_playlists(damaged))
        player.advance(0)
        assert "file-000.mp4 is cut short or damaged" in player._message.content
        player._source.value = "failures"
        player._load(0)
        player.advance(0)
        assert (player._message.content, "no plan" in player._caption.content) == ("", True)
    finally:
        server.stop()


def test_each_kind_of_path_gives_its_playlists(experiment):
    def found(path, failures=False):
        return [(playlist.name, playlist.length) for playlist in find_playlists(experiment / path, failures)]

    assert found(".") == [("dataset", 2), ("failures", 1)]
    assert found("dataset") == [("dataset", 2)]
    assert found("dataset", failures=True) == found(".", failures=True) == [("failures", 1)]
    assert found("rollouts/stack/0000.npz") == [("rollouts", 2)]


@pytest.mark.parametrize(
    ("path", "options", "said"),
    [
        ("nowhere", [], "does not exist"),
        ("film", [], "There is no dataset"),
        ("dataset", ["--episode", "2"], "Choose from 0 to 1"),
    ],
)
def test_bad_input_starts_no_server(experiment, capsys, path, options, said):
    with pytest.raises(SystemExit) as stop:
        main(["view", str(experiment / path), *options])
    assert (stop.value.code, said in capsys.readouterr().err) == (2, True)
