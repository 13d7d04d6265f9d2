"""Records what a release offers and stores. Run it with that release installed: `python freeze.py ARCHIVE.tar.xz`."""

import inspect
import json
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import typer

import toyblocks
from toyblocks.cli import application
from toyblocks.experiment.schema import Experiment

EXPERIMENT = """\
seed: 3
tasks:
  - goal: the red block is on the green block
  - goal: a is next to b and a is readable
  - {generator: search, problems: 1}
episodes: 1
render: {size: [32, 32]}
evaluation: {policies: {expert: expert}, episodes: 1}
"""
TINY = "--width 16 --depth 1"
ONE_EPISODE = "--dataset results/dataset --episodes 1"
COMMANDS = (
    "run experiment.yaml --out results",
    f"train results/dataset --out checkpoint --steps 20 --batch-size 8 {TINY}",
    f"train results/dataset --out image_checkpoint --input images --steps 2 --batch-size 2 {TINY}",
    f"eval --policy noop {ONE_EPISODE} --time-limit 1 --out evaluation",
    f"eval --policy checkpoint --oracle high {ONE_EPISODE} --time-limit 2 --videos 0 --out checkpoint_run",
    f"eval --policy image_checkpoint --oracle high {ONE_EPISODE} --time-limit 1 --videos 0 --out image_checkpoint_run",
)
# Snakemake's own folder holds the machine's paths, and the image policy's optimizer is 5 MB.
LEFT_OUT = (".snakemake", "image_checkpoint/training.safetensors")


def parameters(value):
    """The name, kind and need of each parameter, in order."""
    try:
        found = inspect.signature(value).parameters.values()
    except ValueError:
        return []
    return [[one.name, one.kind.name, one.default is one.empty] for one in found]


def public_names():
    """Each public name with its module, its parameters and the members that its own class defines."""
    names = {}
    for name in toyblocks.__all__:
        value = getattr(toyblocks, name)
        own = vars(value) if inspect.isclass(value) else {}
        members = [key for key in own if not key.startswith(("_", "model_"))]
        names[name] = {"module": value.__module__, "parameters": parameters(value), "members": members}
    return names


def command_flags():
    commands = typer.main.get_command(application()).commands
    return {
        name: [flag for parameter in command.params for flag in (*parameter.opts, *parameter.secondary_opts)]
        for name, command in commands.items()
    }


def schema_keys(schema, definitions, place=""):
    """Every key that a JSON schema allows, as a dotted path. A generator's keys stand under its name."""
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    properties = schema.get("properties", {})
    if generator := properties.get("generator", {}).get("const"):
        place += f".<{generator}>"
    for key, inner in properties.items():
        yield f"{place}.{key}"
        yield from schema_keys(inner, definitions, f"{place}.{key}")
    nested = [schema.get("items"), schema.get("additionalProperties"), *schema.get("patternProperties", {}).values()]
    for inner in [*nested, *schema.get("anyOf", ()), *schema.get("oneOf", ())]:
        if isinstance(inner, dict):
            yield from schema_keys(inner, definitions, place)


def config_keys(model):
    schema = model.model_json_schema()
    return sorted(set(schema_keys(schema, schema.get("$defs", {}))))


def anonymous(member):
    if member.name.endswith(LEFT_OUT):
        return None
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main(archive):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "experiment.yaml").write_text(EXPERIMENT)
        for command in COMMANDS:
            subprocess.run([sys.executable, "-m", "toyblocks.cli", *command.split()], cwd=folder, check=True)
        offered = {
            "names": public_names(),
            "flags": command_flags(),
            "experiment_keys": config_keys(Experiment),
            "look_keys": config_keys(toyblocks.Look),
        }
        (folder / "offered.json").write_text(json.dumps(offered, indent=1))
        with tarfile.open(archive, "w:xz") as file:
            for path in sorted(folder.iterdir()):
                file.add(path, path.name, filter=anonymous)


if __name__ == "__main__":
    main(sys.argv[1])
