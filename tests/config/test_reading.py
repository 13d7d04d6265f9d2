import codecs
from contextlib import suppress
from pathlib import Path
from typing import Literal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import Field, ValidationInfo, field_validator

from toyblocks.config.reading import MAX_FILE_BYTES, read_text, read_yaml
from toyblocks.config.settings import Settings
from toyblocks.config.yaml_schema import validate_yaml
from toyblocks.errors import InputError
from toyblocks.tasks.physics import PhysicsSettings
from toyblocks.tasks.sources import TaskSettings


class Pass(Settings):
    name: str
    look: Literal["plain", "randomized"] = "plain"
    shadows: bool = True
    picture: Path | None = None

    @field_validator("picture")
    @classmethod
    def beside_the_file(cls, path, info: ValidationInfo):
        return info.context["folder"] / path


class Example(Settings):
    tasks: list[TaskSettings]
    episodes: int = Field(1, ge=1)
    noise: float = 0.0
    physics: PhysicsSettings = PhysicsSettings()
    passes: list[Pass] = Field(default_factory=list)


TASKS = "tasks: [{generator: stack}]\n"
CLEAN = """\
# grün
tasks:
  - generator: towers
    problems: 4
  - {goal: "red is on green, and a is readable", blocks: [red, green, a, 7]}
physics:
  table_height: [-0.05, 0.05]
passes:
  - name: 'first'
"""
SAVED = {
    "utf-8 with a mark": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": codecs.BOM_UTF16_BE + CLEAN.encode("utf-16-be"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows-1252": CLEAN.replace(": ", ":\xa0").encode("cp1252"),
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "cr": CLEAN.replace("\n", "\r").encode(),
    "tabs for two spaces": CLEAN.replace("  ", "\t").encode(),
    "tabs for four spaces": CLEAN.replace("    ", "\t").encode(),
    "one line with a tab": CLEAN.replace("  - generator", "\t- generator").encode(),
    "tabs after colons": CLEAN.replace(": ", ":\t").encode(),
    "no-break spaces": CLEAN.replace(" ", "\xa0").encode(),
    "zero-width spaces": CLEAN.replace("o", "o\u200b").encode(),
    "curly quotes": CLEAN.replace('"red', "\u201cred").replace('"', "\u201d").replace("'", "\u2019").encode(),
    "long dashes": CLEAN.replace("-", "\u2013").encode(),
    "full-width marks": CLEAN.replace("problems:", "problems\uff1a").replace("05, ", "05\uff0c").encode(),
    "code fence": f"```yaml\n{CLEAN}```\n".encode(),
    "document markers": f"---\n{CLEAN}---\n".encode(),
}


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "x.yaml").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_yaml(tmp_path / "x.yaml", Example)

    return read


@pytest.mark.parametrize("way", SAVED)
def test_how_a_file_was_saved_makes_no_difference(read, way):
    assert read(SAVED[way]) == read(CLEAN)
    assert read(CLEAN).tasks[0].problems == 4


def test_scalars_mean_what_the_schema_needs(read):
    found = read(
        "tasks: [{goal: n on y, blocks: [n, y, 7, 007, no, 1.10]}]\nnoise: 1e-3\nepisodes: 010\n"
        "passes: [{name: 2024, shadows: no}, {name: true}, {name: off}, {name: 1:30}]\nphysics:\n"
    )
    assert found.tasks[0].blocks == ("n", "y", "7", "007", "no", "1.10")
    assert (found.noise, found.episodes, found.physics) == (0.001, 10, PhysicsSettings())
    assert [one.name for one in found.passes] == ["2024", "true", "off", "1:30"]
    assert found.passes[0].shadows is False


def test_aliases_and_merges_work(read):
    found = read(TASKS + "passes:\n- &a {name: one, look: randomized}\n- {name: two, <<: *a}\n")
    assert [(one.name, one.look) for one in found.passes] == [("one", "randomized"), ("two", "randomized")]


FILE_NAMES = [
    "it\u2019s a\u2013b.png",
    "goals/\u5854\uff081\uff09.png",
    "\u5854\uff0c\u4e00\uff1a\uff21",
    "\uff21\uff22",
    "shot 10.00\u202fAM.png",
    "\u0645\u06cc\u200c\u0634\u0648\u062f.png",
    "the \u201cnew\u201d \u2013 copy.png",
    "soft\xadhyphen",
]


@pytest.mark.parametrize("name", FILE_NAMES)
@pytest.mark.parametrize(
    "layout",
    [
        "passes: [{{name: a, picture: {}}}]",
        "passes:\r\n\u2013\xa0name:\xa0a\r\n\xa0\xa0picture:\xa0{}\xa0\r\n",
        "passes:\n- name: a\n  picture: \u2018{}\u2019",
    ],
)
def test_validators_know_the_folder_and_file_names_are_never_rewritten(read, tmp_path, layout, name):
    assert read(TASKS + layout.format(name)).passes[0].picture == tmp_path / name


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"])
@pytest.mark.parametrize("text", ["a: 1\n", "# T\xfcrme\n{[(,)]}: \u201c\xe9\u201d\n", CLEAN, CLEAN * 200 + "# \xdf"])
def test_every_encoding_reads_back(tmp_path, text, encoding):
    (tmp_path / "text").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "text") == text


@given(comment=st.text(st.characters(categories=("L", "N", "P", "S")), max_size=12))
def test_utf_8_is_never_taken_for_something_else(tmp_path_factory, comment):
    path = tmp_path_factory.getbasetemp() / "utf-8"
    path.write_bytes(f"{TASKS}# {comment}".encode())
    assert read_text(path) == f"{TASKS}# {comment}"


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TASKS + "episods: 3", r"line 2: episods: unknown key. Did you mean 'episodes'\?$"),
        ("task: []", r"^[^\n]*line 1: task: unknown key. Did you mean 'tasks'\?$"),
        ("", "line 1: the key 'tasks' is missing"),
        ("- a", "expected 'key: value' pairs"),
        (TASKS + "physics:\n  frictoin: 1", "line 3: physics.frictoin: .*'friction'"),
        (TASKS + "physics:\n  block_size: 4", "line 3: physics.block_size: 4 is outside the limits, 0.02 to 0.06 m"),
        (TASKS + "physics: {friction: [0.9, 0.2]}", r"write \[0.2, 0.9\]"),
        (TASKS + "physics: {friction: [0,2, 0,9]}", "a point for decimals"),
        (TASKS + "noise: .nan", "noise: expected a number"),
        (TASKS + "episodes: 0", "episodes: should be greater than or equal to 1, but found 0"),
        (TASKS + "episodes: many", "expected a whole number, but found 'many'"),
        (TASKS + "episodes: true", "line 2: episodes: expected a number, but found true"),
        (TASKS + "passes:\n- name: a\n- name: b\n  look: plane", r"line 5: passes\[1\].look: .*Did you mean 'plain'"),
        ("tasks:\n- generator: tower", r"line 2: tasks\[0\]: unknown generator 'tower'. Did you mean 'towers'"),
        ("tasks:\n- generator: towers\n  hieght: 3", r"line 3: tasks\[0\].hieght: .*Did you mean 'height'"),
        ("tasks:\n- generator: flip\n  direction: cw", r"line 3: .*Choose from: any, forward, backward, left, right"),
        ("tasks:\n- {generator: towers, height: " + "9" * 400 + "}", "outside the limits"),
        ("tasks:\n- pdl: x", "Did you mean 'pddl'"),
        ("tasks:\n- pddl: x\n  splt: train", "line 3: .*Did you mean 'split'"),
        ("tasks:\n- {goal: a on b, b on c}", "quotes around text that holds a comma"),
        ("tasks:\n- {goal: put a on b, please}", "quotes around text that holds a comma"),
        ("tasks:\n- pddl: *.pddl", "line 2: .*Put quotes around"),
        (TASKS + "noise: 1\nnoise: 2", "line 3: the key 'noise' is given twice, first on line 2"),
        (TASKS + "passes: [\nnoise: 1", "line 3: .*from line 2"),
        (TASKS + "---\nnoise: 1", "line 3: a second document"),
        (TASKS + "noise: !!python/name:os.getcwd", "line 2: the tag .* is not supported"),
        ("tasks: " + "[" * 100_000, "nested deeper than the limit"),
        ("tasks: &a [*a]", "nested deeper than the limit"),
        (BOMB, "counting those that aliases repeat"),
        ("#" * (MAX_FILE_BYTES + 1), "larger than the limit"),
        (b"PK\x03\x04\x14\x00 a zipped document", "Save the file as plain text"),
        ("{\\rtf1 tasks}", "rich text"),
    ],
    ids=lambda value: repr(value[-30:]),
)
def test_a_fault_is_named_with_its_file_and_line(read, text, message):
    with pytest.raises(InputError, match=message) as refusal:
        read(text)
    assert "x.yaml" in str(refusal.value)


def test_a_missing_file_gets_the_nearest_name(tmp_path):
    (tmp_path / "towers.yaml").touch()
    with pytest.raises(InputError, match=r"no such file. Did you mean 'towers.yaml'"):
        read_text(tmp_path / "tower.yaml")
    with pytest.raises(InputError, match="a folder"):
        read_text(tmp_path)


PIECES = [*"[]{},:-&*!|>'\"#?\n\\", ": ", "- ", "\n  ", "<<: ", "&a ", "*a", "null", "1e999", "7", "true", "\\U9999999"]
PIECES += ["tasks", "generator", "goal", "blocks", "pddl", "kinds", "face", "flip", "physics", "friction", "passes"]


@settings(max_examples=400)
@given(st.lists(st.tuples(st.integers(0, len(CLEAN)), st.integers(0, 12), st.sampled_from(PIECES)), max_size=4))
def test_damaged_yaml_is_read_or_refused_by_line(edits):
    text = CLEAN
    for at, length, piece in edits:
        text = text[:at] + piece + text[at + length :]
    try:
        assert isinstance(validate_yaml(text, Example, "x.yaml", {}), Example)
    except InputError as refusal:
        assert str(refusal).startswith("x.yaml, line ")


@given(content=st.binary(max_size=40))
def test_any_bytes_are_plain_text_or_refused(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "bytes"
    path.write_bytes(content)
    with suppress(InputError):
        assert not set(read_text(path)) & set("\0\r")


def test_tabs_that_fit_no_width_are_named(read):
    with pytest.raises(InputError, match="has tabs"):
        read(b"tasks:\n   - generator: stack\n\t\t\tproblems: 2\n")
