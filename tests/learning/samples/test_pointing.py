import json
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from toyblocks.learning.samples.pointing import export_pointing, points_tag


def parsed(answer, size):
    """The action text and the pixels, read as XML."""
    root, pixels = ElementTree.fromstring(f"<answer>{answer}</answer>"), []
    for tag in root.iter("points"):
        picture, number, *place = tag.attrib["coords"].split(" ")
        assert (picture, number) == ("1", "1")
        assert all(len(digits) in (3, 4) for digits in place)
        pixels.append(np.array(place, dtype=int) / 1000 * size)
    return (root.text or "").strip(), np.array(pixels)


def samples_in(folder):
    return [json.loads(line) for line in (folder / "samples.jsonl").read_text().splitlines()]


@given(st.floats(0, 1), st.floats(0, 1), st.integers(16, 1920), st.integers(16, 1920))
def test_a_point_reads_back_within_a_pixel(x, y, width, height):
    pixel = (x * width, y * height)
    assert np.abs(parsed(points_tag(pixel, (width, height), "<a & b>"), (width, height))[1] - pixel).max() < 1


def test_samples_show_their_frame_and_give_its_labels(filmed, column, toyblocks, tmp_path):
    assert "validation samples" in toyblocks("export", "pointing", filmed, "--out", tmp_path)
    keys = ("episode_index", "frame_index", "goal.action", "goal.visible", "goal.position", "goal.position_target")
    episodes, frames, actions, visible, *points = (column(filmed, key) for key in keys)
    ends, samples = column(filmed, "plan.done"), samples_in(tmp_path)
    with av.open(str(next(filmed.glob("videos/observation.images.front/*/*.mp4")))) as container:
        video = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
    for sample in samples:
        (row,) = np.flatnonzero((episodes == sample["episode_index"]) & (frames == sample["frame_index"]))
        action, pixels = parsed(sample["answer"], (32, 24))
        assert action == sample["action"] == actions[row]
        assert len(pixels) == (1 if action in ("pick", "done") else 2)
        assert np.abs(pixels - [one[row] for one in points[: len(pixels)]]).max() < 0.02
        assert visible[row]
        assert row < 10 or ends[row - 10 : row].any()
        assert np.array_equal(Image.open(tmp_path / sample["image"]), video[row])
        assert sample["split"] == ("validation" if episodes[row] == 2 else "train")
    assert {"pick", "place", "done"} <= {sample["action"] for sample in samples}


def test_hidden_blocks_and_points_outside_the_picture_are_left_out(filmed, column, tmp_path):
    spare = shutil.copytree(filmed, tmp_path / "spare")
    (path,) = spare.glob("data/*/*.parquet")
    table, actions = pq.read_table(path), column(filmed, "goal.action")
    targets = np.where((actions == "place")[:, None], [32.5, 10], [5, 5]).tolist()
    for key, values in (("goal.visible", column(filmed, "frame_index") >= 4), ("goal.position_target", targets)):
        table = table.set_column(table.column_names.index(key), key, pa.array(values, table[key].type))
    pq.write_table(table, path)
    exported, samples = export_pointing(spare, tmp_path / "out"), samples_in(tmp_path / "out")
    assert exported.hidden == len(set(column(filmed, "episode_index")[actions == "place"])) > 0
    assert "place" not in {sample["action"] for sample in samples}
    assert [sample["frame_index"] for sample in samples[:3]] == [4, 6, 9]


def test_a_second_export_replaces_the_first_and_nothing_else(filmed, toyblocks, tmp_path):
    export_pointing(filmed, tmp_path / "out")
    (mine := tmp_path / "out/images/mine.png").write_text("mine")
    export_pointing(filmed, tmp_path / "out", per_decision=1)
    named = {tmp_path / "out" / sample["image"] for sample in samples_in(tmp_path / "out")}
    assert set(tmp_path.rglob("*.png")) == {mine, *named}
    (tmp_path / "samples.jsonl").write_text("mine")
    assert "Choose another --out" in toyblocks("export", "pointing", filmed, "--out", tmp_path, status=2)
    assert (tmp_path / "samples.jsonl").read_text() == "mine"


def test_a_dataset_without_video_or_labels_is_refused(unfilmed, toyblocks, tmp_path):
    assert "render.passes" in toyblocks("export", "pointing", unfilmed, "--out", tmp_path, status=2)
    assert "no labels" in toyblocks("export", "pointing", unfilmed.parent / "merged", "--out", tmp_path, status=2)


def test_without_torch_export_works_and_training_says_what_to_install(filmed, tmp_path):
    def run(*arguments):
        program = "import sys; sys.modules['torch'] = None; from toyblocks.cli import main; main()"
        return subprocess.run(
            [sys.executable, "-c", program, *arguments, filmed, "--out", tmp_path], capture_output=True
        )

    assert run("export", "pointing").returncode == 0
    training = run("train")
    assert training.returncode == 2
    assert b"./run --all" in training.stderr
