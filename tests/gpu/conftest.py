import os

import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "gpu: needs an NVIDIA GPU; runs only with TOYBLOCKS_TEST_GPU=1")


def pytest_runtest_setup(item):
    # Asked for by name, so that a GPU which has gone missing fails these tests instead of skipping them.
    if item.get_closest_marker("gpu") and not os.environ.get("TOYBLOCKS_TEST_GPU"):
        pytest.skip("needs a GPU: set TOYBLOCKS_TEST_GPU=1")
