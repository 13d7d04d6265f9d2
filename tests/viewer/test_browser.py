"""`toyblocks view` in Chromium, with no network but the viewer's own port."""

import io
import re
import shutil
import subprocess
import sys

import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
PATIENCE = 120_000  # ms: WebGL runs in software
SIDE = 64  # px of the videos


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


def seen(page, element):
    return Image.open(io.BytesIO(page.screenshot(clip=element.bounding_box())))


def enter(page, box, text):
    page.get_by_label(box, exact=True).press_sequentially(text, delay=50)
    page.keyboard.press("Enter")


def check_playback(page, rollouts):
    now = page.locator("#now")
    expect(page.locator("#caption")).to_contain_text("Put the red block on the green block.")
    expect(now).to_contain_text("frame 0,")
    page.get_by_role("checkbox", name="Play").check()
    expect(now).to_contain_text(re.compile("frame [1-9]"))
    enter(page, "Frame", "42")
    expect(page.get_by_role("checkbox", name="Play")).not_to_be_checked()
    expect(now).to_contain_text("frame 42,")
    page.locator(".segment").first.click()  # the segment that is playing
    expect(now).to_contain_text("frame 0,")
    page.locator("#bars").click()
    middle = len(rollouts[0].frames) // 2
    expect(now).to_contain_text(re.compile(f"frame ({middle - 1}|{middle}|{middle + 1}),"))
    enter(page, "Episode", "99")
    expect(page.locator("#message")).to_contain_text("Choose from 0 to 1")


def check_pictures(page, experiment, rollouts):
    page.get_by_role("button", name="Next").click()
    expect(page.locator("#caption")).to_contain_text("red_on_green/1")
    attempts = rollouts[1].attempts
    expect(page.locator(".segment")).to_have_text([tried.action for tried in attempts])
    page.locator(".segment").nth(len(attempts) - 2).click()
    row = sum(tried.length for tried in attempts[:-2])
    expect(page.locator("#now")).to_contain_text(f"frame {row}, {row / 25:.2f} s: (place red green)")
    position = pq.read_table(experiment / "dataset/data")["goal.position"][len(rollouts[0].frames) + row].as_py()

    def video_is_marked():
        """The ring is where the labels put the block."""
        picture = seen(page, page.locator("img[src^='blob:']").first)
        ring = near(picture, [0, 229, 255]) * SIDE / picture.width
        return len(ring) > 20 and np.abs((ring.min(axis=0) + ring.max(axis=0)) / 2 - position).max() < 1

    def scene_has_the_red_block():
        red, green, blue = np.asarray(seen(page, page.locator("canvas").first).convert("RGB"), int).T
        return ((red > 2 * green + 60) & (red > 2 * blue + 60)).sum() > 10

    assert eventually(page, video_is_marked)
    assert eventually(page, scene_has_the_red_block)


def check_list(page, rollouts):
    page.get_by_role("tab", name="All episodes").click()
    numbers = page.locator("#episodes tbody td:first-child")
    by_length = sorted("01", key=lambda index: len(rollouts[int(index)].frames))
    page.get_by_role("button", name="Seconds").click()
    expect(page.get_by_role("button", name="Seconds \u2191")).to_be_visible()
    expect(numbers).to_have_text(by_length)
    page.get_by_role("button", name="Seconds").click()
    expect(numbers).to_have_text(by_length[::-1])
    page.get_by_label("Task has").fill("purple")
    expect(numbers).to_have_count(0)
    page.get_by_label("Task has").fill("RED")
    numbers.get_by_text("0").click()
    expect(page.locator("#caption")).to_contain_text("red_on_green/0")
    page.get_by_role("tab", name="Player").click()


def check_narrow_windows(page):
    page.set_viewport_size({"width": 800, "height": 560})
    assert eventually(page, lambda: page.locator("canvas").first.bounding_box()["width"] > 400)
    page.set_viewport_size({"width": 390, "height": 700})
    assert eventually(page, lambda: page.locator("canvas").first.bounding_box()["width"] == 390)
    scene = page.locator("canvas").first.bounding_box()
    assert 250 < scene["height"] <= page.locator("#caption").bounding_box()["y"]
    for part in ("#caption", "#bars", "#segments"):
        expect(page.locator(part)).to_be_visible()
        box = page.locator(part).bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= 390


@pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on PATH")
def test_a_dataset_and_its_failures_play_in_the_browser(address, experiment, rollouts):
    assert address.startswith("http://127.0.0.1:")
    expect.set_options(timeout=PATIENCE)
    requests = []
    errors = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--enable-unsafe-swiftshader"])
        page = browser.new_page(viewport={"width": 1200, "height": 560})
        page.set_default_timeout(PATIENCE)
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        check_playback(page, rollouts)
        check_pictures(page, experiment, rollouts)
        check_list(page, rollouts)
        check_narrow_windows(page)
        page.get_by_role("combobox", name="Show").click()
        page.get_by_role("option", name="failures").click()
        expect(page.locator("#caption")).to_contain_text("Failed: no plan <img src=x> is in the way")
        expect(page.locator("#timeline")).to_contain_text("never moved")
        browser.close()
    assert errors == []
    assert all(url.startswith((address, "blob:", "data:")) for url in requests)
