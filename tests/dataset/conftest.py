"""Datasets of real rollouts whose frames show their own number, so that a misplaced frame can be told."""

import json
import os
import shutil
import tarfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

os.environ["HF_HUB_OFFLINE"] = "1"

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from toyblocks.dataset.settings import DatasetSettings
from toyblocks.dataset.writing.annotate import annotate
from toyblocks.dataset.writing.merge import merge
from toyblocks.dataset.writing.provenance import Provenance
from toyblocks.dataset.writing.sources import ShardFiles
from toyblocks.render.settings import RenderSettings
from toyblocks.render.shots import Clip, write_index, write_shot
from toyblocks.render.unfilmed import unfilmed_shot
from toyblocks.tasks.problem import Problem
from toyblocks.vecgen.storage import read_rollouts, write_rollouts

SIDE = 32  # px: sixteen cells of 8 by 8, one for each bit


class Workshop:
    """Builds datasets, and reads them with none of the project's code."""

    @staticmethod
    def stamp(problem, episode, copy, frame):
        """The sixteen bits that this frame shows."""
        return ((len(problem) % 2 * 8 + episode % 8) * 4 + copy) * 1024 + frame

    @staticmethod
    def read_stamp(picture):
        """From (H, W, 3) of 0 to 255."""
        return int((np.asarray(picture)[4::8, 4::8, 1].ravel() > 127) @ (1 << np.arange(16)))

    def clip(self, path, stamps, fps=25):
        bits = (np.array(stamps)[:, None] >> np.arange(16) & 1).reshape(-1, 4, 4, 1)
        pictures = (np.kron(bits, np.ones((1, 8, 8, 3))) * 200 + [20, 30, 40]).astype(np.uint8)
        with av.open(str(path), "w") as container:
            stream = container.add_stream("libx264", rate=fps, options={"g": "10", "bf": "0", "threads": "1"})
            stream.width = stream.height = SIDE
            for picture in pictures:
                container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
            container.mux(stream.encode())
        return Clip(path, np.stack([np.bincount(pictures[..., c].ravel(), minlength=256) for c in range(3)]))

    def film(self, folder, rollouts, copy, blocks=None):
        folder.mkdir(parents=True)
        for rollout in rollouts:
            shot = unfilmed_shot(rollout, (SIDE, SIDE))
            stamps = [self.stamp(rollout.problem, rollout.episode, copy, row) for row in range(len(rollout.frames))]
            clips = {"rgb": self.clip(folder / f"{rollout.episode}.front.mp4", stamps, rollout.scene.fps)}
            cameras = {"front": replace(shot.cameras["front"], clips=clips)}
            write_shot(folder, replace(shot, cameras=cameras, blocks=blocks or shot.blocks))
        write_index(folder, [rollout.episode for rollout in rollouts])
        return folder

    def shards(self, folder, rollouts, size=16, copies=1):
        found = []
        for problem in dict.fromkeys(rollout.problem for rollout in rollouts):
            own = [rollout for rollout in rollouts if rollout.problem == problem]
            for start in range(0, len(own), size):
                part, stem = own[start : start + size], folder / problem / str(start)
                write_rollouts(stem.with_suffix(".npz"), part)
                renders = {("random", copy): self.film(stem / str(copy), part, copy) for copy in range(copies)}
                found.append(ShardFiles(stem.with_suffix(".npz"), renders))
        return found

    @staticmethod
    def provenance(folder, shards, name, settings, render):
        """Of an experiment that could have made these shards, lit by an HDRI of the user's."""
        copies = Counter(render_pass for render_pass, _ in shards[0].renders)
        look = {"environment": {"source": str(folder / "sky.hdr")}}
        passes = [{"name": render_pass, "copies": count, "look": look} for render_pass, count in copies.items()]
        render = RenderSettings(**{"size": (SIDE, SIDE), "cameras": ["front"], "passes": passes, **render})
        config = {"seed": 0, "tasks": [], "backend": {}}
        config |= {"render": render.model_dump(mode="json"), "dataset": settings.model_dump(mode="json")}
        looks = {entry["name"]: entry["look"] for entry in config["render"]["passes"]}
        problems = {}
        for rollout in (rollout for shard in shards for rollout in read_rollouts(shard.rollouts)):
            scene = rollout.scene
            problem = Problem(
                rollout.problem, scene.blocks, rollout.goal, split=rollout.split, robot=scene.robot, fps=scene.fps
            )
            problems[rollout.problem] = problem
        return Provenance(name, config, [problems[name] for name in sorted(problems)], looks)

    def build(self, folder, shards, name="toy", render=None, tasks=None, **settings):
        """`tasks` has the user's own wordings, by problem."""
        chosen = DatasetSettings(**settings)
        provenance = self.provenance(folder, shards, name, chosen, render or {})
        problems = [replace(problem, task=(tasks or {}).get(problem.name, "")) for problem in provenance.problems]
        provenance = replace(provenance, problems=problems)
        merge(shards, folder / "merged", chosen.merging, size=(SIDE, SIDE), problems=problems)
        annotate(folder / "merged", folder / "dataset", chosen, provenance)
        return folder / "dataset"

    @staticmethod
    def table(root, pattern="data/*/*.parquet"):
        return pa.concat_tables(pq.read_table(path) for path in sorted(Path(root).glob(pattern)))

    def column(self, root, key, episode=None):
        table = self.table(root)
        values = np.array(table[key].to_pylist())
        return values if episode is None else values[table["episode_index"].to_numpy() == episode]

    def facts(self, root):
        return self.table(root, "meta/toyblocks/episodes.parquet").to_pylist()

    @staticmethod
    def meta(root, name):
        return json.loads((root / f"meta/{name}.json").read_text())

    @staticmethod
    def files(root):
        return {path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.fixture(scope="session")
def shop():
    return Workshop()


@pytest.fixture(scope="session")
def shards(shop, rollouts, tmp_path_factory):
    """Every rollout filmed twice."""
    return shop.shards(tmp_path_factory.mktemp("shards"), rollouts, copies=2)


@pytest.fixture(scope="session")
def dataset(shop, shards, tmp_path_factory):
    """Eight episodes, two of them for validation, with files so small that data and videos both roll over."""
    clip_mb = min(path.stat().st_size for path in shards[0].rollouts.parent.rglob("*.mp4")) / 2**20
    folder = tmp_path_factory.mktemp("built")
    return shop.build(folder, shards, validation=0.25, data_file_mb=0.4, video_file_mb=2 * clip_mb)


@pytest.fixture
def spare(dataset, tmp_path):
    """A copy to damage."""
    return Path(shutil.copytree(dataset, tmp_path / "spare"))


@pytest.fixture(scope="session")
def format_1(tmp_path_factory):
    """The dataset that the first release made: three episodes, filmed from the front and the wrist."""
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(Path(__file__).parents[1] / "release/format_1.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "results/dataset"
