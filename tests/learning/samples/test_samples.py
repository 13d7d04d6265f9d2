import copy

import av
import numpy as np
import pytest
import torch

from toyblocks.dataset.reading.reader import Dataset
from toyblocks.errors import InputError
from toyblocks.learning.samples.chunk_dataset import ChunkDataset
from toyblocks.learning.samples.heatmaps import heatmaps
from toyblocks.learning.samples.splits import train_and_held_out


def test_a_chunk_holds_its_segments_last_action_and_is_marked_done(unfilmed, column):
    actions, ends, retract = (column(unfilmed, key) for key in ("action", "plan.done", "plan.retract"))
    samples = ChunkDataset(unfilmed, 12, failed=True)
    assert len(samples) == len(actions)
    for row in range(0, len(actions), 7):
        walked = [row]
        while len(walked) < 12:
            walked.append(walked[-1] + (not ends[walked[-1]]))
        sample = samples[row]
        assert np.array_equal(sample["action"], actions[walked])
        assert sample["plan.done"].tolist() == ends[walked].tolist()
        assert sample["plan.retract"].tolist() == retract[walked].tolist()


def test_a_pause_in_a_relative_action_space_is_no_motion(in_deltas, column):
    actions, end = column(in_deltas, "action"), int(np.flatnonzero(column(in_deltas, "plan.done"))[0])
    chunk = ChunkDataset(in_deltas, 5, failed=True)[end - 1]["action"].numpy()
    assert np.array_equal(chunk[:2], actions[end - 1 : end + 1])
    assert np.abs(chunk[1, :3]).max() > 0.001
    assert chunk[2:].tolist() == [[0] * 6 + [actions[end, 6]]] * 3


def test_failed_tries_and_recoveries_can_be_left_out(unfilmed, column):
    failed, recovery = column(unfilmed, "plan.failed"), column(unfilmed, "plan.recovery")
    assert failed.any()
    assert recovery.any()
    samples = ChunkDataset(unfilmed, columns=["index"])
    assert [int(sample["index"]) for sample in samples] == np.flatnonzero(~failed).tolist()
    assert not any(sample["plan.failed"].any() for sample in samples)
    assert len(ChunkDataset(unfilmed, recovery=False)) == (~failed & ~recovery).sum()
    assert ChunkDataset(unfilmed, failed=True)[failed.argmax()]["plan.failed"][0]


def test_a_batch_has_the_pictures_and_heatmaps_of_its_frames(filmed, column):
    samples, rows = ChunkDataset(filmed, 4, split=None), [3, len(column(filmed, "index")) - 15]
    batch = next(iter(torch.utils.data.DataLoader(samples, batch_size=2, sampler=rows)))
    for camera in ("front", "wrist"):
        (path,) = filmed.glob(f"videos/observation.images.{camera}/*/*.mp4")
        with av.open(str(path)) as container:
            video = np.array([frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)])
        assert np.array_equal((batch[f"observation.images.{camera}"] * 255).round().permute(0, 2, 3, 1), video[rows])
    assert batch["goal.action"] == column(filmed, "goal.action")[rows].tolist()
    assert batch["goal.heatmaps"].shape == (2, 2, 24, 32)
    for channel, key in enumerate(("goal.position", "goal.position_target")):
        for heatmap, (u, v) in zip(batch["goal.heatmaps"][:, channel], column(filmed, key)[rows], strict=True):
            assert divmod(int(heatmap.argmax()), 32) == (int(v), int(u))


def test_workers_read_the_same_pictures_as_the_process_that_made_them(filmed):
    samples = ChunkDataset(filmed, 4)
    rows = [40, 3, 90, 41]
    wanted = torch.stack([samples[row]["observation.images.wrist"] for row in rows])
    forked = torch.utils.data.DataLoader(samples, sampler=rows, num_workers=2)
    assert torch.equal(torch.cat([batch["observation.images.wrist"] for batch in forked]), wanted)
    assert torch.equal(copy.deepcopy(samples)[rows[0]]["observation.images.wrist"], wanted[0])


def test_a_chunk_has_the_actions_back_from_a_detour_and_marks_them(seen, column):
    actions, is_off = column(seen, "action"), column(seen, "plan.wander")
    samples = ChunkDataset(seen, 3, cameras=[])
    assert is_off.any()
    for row in np.flatnonzero(is_off & ~column(seen, "plan.done") & ~np.roll(column(seen, "plan.done"), -1)):
        assert np.array_equal(samples[row]["action"], actions[row : row + 3])
        assert samples[row]["plan.wander"].tolist() == is_off[row : row + 3].tolist()


def test_a_heatmaps_centre_of_mass_is_its_point():
    heatmap = heatmaps(np.array([100.3, 61.8]), (224, 128))
    down, across = np.mgrid[:128, :224] + 0.5
    assert [np.average(axis, weights=heatmap) for axis in (across, down)] == pytest.approx([100.3, 61.8], abs=0.01)


def test_splits_are_kept_apart(filmed):
    for split, episodes in (("train", {0, 1}), ("validation", {2})):
        assert {int(sample["episode_index"]) for sample in ChunkDataset(filmed, split=split, cameras=[])} == episodes


def test_demonstrations_are_taken_from_the_problems_in_turn(unfilmed):
    taken = [train_and_held_out(Dataset(unfilmed), count)[0].episodes for count in (2, 4)]
    assert taken == [{0, 3}, {0, 1, 3, 6}]


def test_held_out_scenes_are_the_validation_split_or_else_some_that_are_not_trained_on(filmed, unfilmed):
    def chosen(root, *arguments, **options):
        return [part.episodes for part in train_and_held_out(Dataset(root), *arguments, **options)]

    assert chosen(filmed, None) == [{0, 1}, {2}]
    assert chosen(filmed, 1) == [{0}, {2}]
    assert chosen(unfilmed, 6) == [{0, 1, 3, 4, 6, 7}, {2, 5, 8}]
    assert chosen(unfilmed, None) == [set(range(8)), {8}]
    assert chosen(unfilmed, None, spare=False) == [set(range(9)), set()]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "trian"}, "Did you mean 'train'"),
        ({"cameras": ["wirst"]}, "Did you mean 'wrist'"),
        ({"columns": ["robot.velocty"]}, "Did you mean 'robot.velocity'"),
        ({"horizon": 0}, "horizon is 1 to"),
    ],
)
def test_mistakes_are_named(filmed, options, message):
    with pytest.raises(InputError, match=message):
        ChunkDataset(filmed, **options)
