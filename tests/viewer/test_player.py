import json
import shutil

import numpy as np
import pytest

from toyblocks import ToyBlocksError, evaluate
from toyblocks.cli import main
from toyblocks.viewer.player import FROM_PAGE, Player
from toyblocks.viewer.playlists import find_playlists
from toyblocks.viewer.screens import Screen
from toyblocks.viewer.server import open_server


@pytest.fixture
def folder(experiment, tmp_path):
    return shutil.copytree(experiment, tmp_path / "experiment")


@pytest.fixture
def player(folder):
    server = open_server("127.0.0.1", 0)
    player = Player(server, find_playlists(folder), lambda: find_playlists(folder))
    player.advance(0)
    yield player
    server.stop()


def send(player, command, value):
    """As the page does. Returns the message that it shows then."""
    player._work.put(lambda: player._obey(FROM_PAGE + json.dumps([command, str(value), 0])))
    player.advance(0)
    return player._message.content


def test_a_number_out_of_range_gets_a_message_and_changes_nothing(player):
    assert "Choose from 0 to 1" in send(player, "episode", 99)
    assert "no earlier episode" in send(player, "step_episode", -1)
    assert "There is no frame" in send(player, "frame", 100_000)
    assert "&lt;b&gt;" in send(player, "frame", "<b>")
    assert "red_on_green/0" in player._caption.content and "frame 0," in player._now.content
    assert send(player, "frame", 7) == "" and "frame 7," in player._now.content


def test_a_damaged_video_is_named_and_leaves_no_old_picture(player, folder):
    assert list(player._images) == ["front", "front_depth", "front_mask"]
    next(folder.glob("dataset/videos/*front/*/*.mp4")).write_bytes(b"")
    assert "file-000.mp4 is cut short or damaged" in send(player, "step_episode", 1)
    assert list(player._images) == ["front_depth", "front_mask"]
    assert "red_on_green/1" in player._caption.content


def test_a_replaced_dataset_is_opened_again(player, folder):
    shutil.copytree(folder / "dataset", folder / "new")
    shutil.rmtree(next(folder.glob("new/videos/*mask")))
    info = json.loads((folder / "new/meta/info.json").read_text())
    info["features"] = {key: value for key, value in info["features"].items() if "mask" not in key}
    (folder / "new/meta/info.json").write_text(json.dumps(info))
    (folder / "dataset").rename(folder / "old")
    (folder / "new").rename(folder / "dataset")
    assert "have been replaced" in send(player, "step_episode", 1)
    assert list(player._images) == ["front", "front_depth"]


def test_a_dataset_that_is_gone_leaves_a_message_and_no_caption(player, folder):
    shutil.rmtree(folder)
    assert "does not exist" in send(player, "step_episode", 1)
    assert (player._caption.content, player._images) == ("", {})


def test_a_jump_shows_the_same_picture_as_playing_up_to_it(experiment):
    take = find_playlists(experiment / "dataset")[0].load(1)
    assert list(take.videos) == ["front", "front_depth", "front_mask"]
    for name in take.videos:
        screen = Screen(take, name)
        played = [screen.picture(row) for row in range(0, 60, 3)]
        assert not np.array_equal(played[0], played[-1])
        for step in (11, 0, 19, 19):
            assert np.array_equal(screen.picture(3 * step), played[step])


def test_each_kind_of_path_gives_its_playlists(experiment):
    def found(path, failures=False):
        return [(playlist.name, playlist.length) for playlist in find_playlists(experiment / path, failures)]

    assert found(".") == [("dataset", 2), ("failures", 1)]
    assert found("dataset") == [("dataset", 2)]
    assert found("dataset", failures=True) == found(".", failures=True) == [("failures", 1)]
    assert found("rollouts/stack/0000.npz") == [("rollouts", 2)]


def test_a_damaged_file_of_failures_is_named_and_the_dataset_still_plays(folder):
    (folder / "rollouts/stack/0000.failed.npz").write_bytes(b"PK")
    dataset, failures = find_playlists(folder)
    assert dataset.load(0).videos
    with pytest.raises(ToyBlocksError, match=r"0000\.failed\.npz"):
        failures.load(0)


def test_an_evaluation_plays_with_the_pictures_that_its_policy_saw(experiment, tmp_path):
    evaluate("replay", experiment / "dataset", tmp_path / "solved", videos=0)
    evaluate("noop", experiment / "dataset", tmp_path / "frozen", episodes=1, time_limit=1, videos=0)
    assert [(one.name, one.length) for one in find_playlists(tmp_path / "solved")] == [("evaluation", 2)]
    (failures,) = find_playlists(tmp_path / "frozen", failures=True)
    assert failures.load(0).rollout.failure == "out of time"

    take = find_playlists(tmp_path / "solved")[0].load(1)
    filmed = find_playlists(experiment / "dataset")[0].load(1)
    assert take.task == filmed.task
    drawn_again = next(take.videos["front"](range(40, 41))).astype(int)
    difference = {
        row: np.abs(drawn_again - next(filmed.videos["front"](range(row, row + 1)))).mean() for row in (0, 40)
    }
    assert difference[40] < 4 and difference[40] < difference[0]


@pytest.mark.parametrize(
    ("path", "options", "said"),
    [
        ("nowhere", [], "does not exist"),
        ("film", [], "There is no dataset"),
        ("film/0.npz", [], "is intact, but holds no rollouts"),
        ("dataset", ["--episode", "2"], "Choose from 0 to 1"),
    ],
)
def test_bad_input_starts_no_server(experiment, capsys, path, options, said):
    with pytest.raises(SystemExit) as stop:
        main(["view", str(experiment / path), *options])
    assert (stop.value.code, said in capsys.readouterr().err) == (2, True)
