import tarfile
from pathlib import Path

import pytest


@pytest.fixture
def released(tmp_path):
    """A fresh copy of what commit 8268916 made with freeze.py. It is never made again."""
    with tarfile.open(Path(__file__).with_name("format_1.tar.xz")) as archive:
        archive.extractall(tmp_path / "released", filter="data")
    return tmp_path / "released"
