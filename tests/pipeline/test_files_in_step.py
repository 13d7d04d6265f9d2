"""Generated files agree with what they are generated from."""

import ast
import re
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from toyblocks.experiment.loading import load_experiment
from toyblocks.pipeline import layout
from toyblocks.pipeline.graph.code import PACKAGE
from toyblocks.pipeline.reference import reference


def test_the_configuration_reference_is_that_of_the_schema(checkout):
    stale = (checkout / "docs/configuration.md").read_text(encoding="utf-8") != reference()
    assert not stale, "Run: ./run python -m toyblocks.pipeline.reference docs/configuration.md"


def test_the_example_of_the_reference_and_every_shipped_experiment_load(checkout, tmp_path):
    (tmp_path / "goals").symlink_to(checkout / "config/goals")
    (tmp_path / "example.yaml").write_text(re.search(r"```yaml\n(.*?)```", reference(), re.DOTALL)[1])
    files = [tmp_path / "example.yaml", *(checkout / "config/experiments").glob("*.yaml")]
    loaded = {file.stem: load_experiment(file) for file in files if file.stem != "towers_full"}
    assert (len(loaded["towers"].problems), loaded["towers"].experiment.episodes) == (4, 16)


@pytest.mark.parametrize("name", layout.STAGES)
def test_a_rule_names_its_stages_outputs_and_every_argument_of_its_function(checkout, name):
    rules = "".join(path.read_text() for path in checkout.glob("workflow/rules/*.smk"))
    rule = re.search(rf"^rule {name}:\n.*?RUN_STAGE", rules, re.DOTALL | re.MULTILINE)[0]
    stage = layout.STAGES[name]
    assert ast.literal_eval(re.search(r"writes=files\((.*)\)", rule)[1] + ",") == stage.outputs
    assert f'"{layout.job_receipt(layout.job_pattern(name) + ".{fingerprint}")}"' in rule
    module = ast.parse((PACKAGE / "pipeline/stages" / f"{stage.module}.py").read_text())
    (arguments,) = (node.args for node in module.body if getattr(node, "name", "") == name)
    wanted = {argument.arg for argument in arguments.kwonlyargs}
    given = set(re.findall(r'(\w+)=setting\("\1"\)', rule))
    assert wanted <= given if arguments.kwarg else wanted == given


def pins(path):
    return set(re.findall(r"^([\w.-]+)==(\S+)", path.read_text(), re.MULTILINE))


@pytest.mark.parametrize(("lock", "conda", "extras"), [("generate", "cpu", False), ("all", "cuda", True)])
def test_the_locks_hold_what_the_project_asks_for(checkout, lock, conda, extras):
    project = tomllib.loads((checkout / "pyproject.toml").read_text())["project"]
    wanted = (
        project["dependencies"] + [one for group in project["optional-dependencies"].values() for one in group] * extras
    )
    locked = pins(checkout / f"envs/{lock}.txt")
    listed = yaml.safe_load((checkout / f"envs/{conda}.lock.yaml").read_text())["dependencies"][-1]["pip"]
    versions = dict(line.split("==") for line in listed)
    assert set(versions.items()) <= locked <= pins(checkout / "envs/all.txt"), "Run envs/relock"
    for requirement in map(Requirement, wanted):
        version = versions.get(canonicalize_name(requirement.name))
        assert version, f"{requirement} is not locked: run envs/relock"
        assert version in requirement.specifier, f"{requirement} is locked at {version}: run envs/relock"


def test_the_locks_name_no_address(checkout):
    locks = [*checkout.glob("envs/*.txt"), *checkout.glob("envs/*.yaml")]
    assert [path.name for path in locks if "://" in path.read_text()] == []
