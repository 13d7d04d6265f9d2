"""A program written against the release keeps working."""

import importlib
import json

import pytest

import toyblocks
from toyblocks.experiment.schema import Experiment

from .freeze import command_flags, config_keys, parameters


@pytest.fixture
def offered(released):
    return json.loads((released / "offered.json").read_text())


def test_every_public_name_is_still_in_its_module(offered):
    for name, then in offered["names"].items():
        assert getattr(importlib.import_module(then["module"]), name) is getattr(toyblocks, name)


def test_every_call_that_worked_still_binds(offered):
    for name, then in offered["names"].items():
        now = parameters(getattr(toyblocks, name))
        positional = [key for key, kind, _ in then["parameters"] if kind == "POSITIONAL_OR_KEYWORD"]
        assert [key for key, *_ in now[: len(positional)]] == positional, name
        assert {key for key, *_ in then["parameters"]} <= {key for key, *_ in now}, name
        needed = {key for key, kind, required in now if required and not kind.startswith("VAR")}
        assert needed <= {key for key, _, required in then["parameters"] if required}, name


def test_public_classes_keep_their_members(offered):
    for name, then in offered["names"].items():
        value = getattr(toyblocks, name)
        assert set(then["members"]) <= {*dir(value), *getattr(value, "__annotations__", ())}, name


def test_every_command_keeps_its_flags(offered):
    now = command_flags()
    for command, flags in offered["flags"].items():
        assert set(flags) <= set(now[command]), command


def test_experiments_and_looks_keep_their_keys(offered):
    assert set(offered["experiment_keys"]) <= set(config_keys(Experiment))
    assert set(offered["look_keys"]) <= set(config_keys(toyblocks.Look))
