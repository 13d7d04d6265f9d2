"""Reading the files that users write, however their editor saved them."""

import re
from pathlib import Path

import charset_normalizer

from toyblocks.config.punctuation import plain_lines, plain_yaml
from toyblocks.config.settings import Settings
from toyblocks.config.yaml_schema import validate_yaml
from toyblocks.errors import InputError, suggest

MAX_FILE_BYTES = 1_000_000
ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
TAB_WIDTHS = (2, 4, 8)  # YAML forbids tabs, but experiment files have always been allowed them

_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x19\x1b-\x1f]")
_PADDING = "\0\x1a"  # what some programs leave at the end of a file


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except IsADirectoryError:
        raise InputError(f"{path}: this is a folder, not a file.") from None
    except FileNotFoundError:
        others = sorted(other.name for other in path.parent.glob("*") if other.suffix == path.suffix)
        hint = f" {suggest(path.name, others)}" if others else ""
        raise InputError(f"{path}: no such file.{hint}") from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', error)}.") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path}: the file is larger than the limit of {MAX_FILE_BYTES:,} bytes.")
    return data


def _ascii_share(text: str) -> float:
    return len(re.findall("[ -~]", text)) / max(len(text), 1)


def read_source(path: Path | str) -> str:
    """The text of a file in one of the ENCODINGS, just as it is."""
    data = _read_bytes(Path(path))
    readings = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=float("inf"))
    if not readings:
        raise InputError(f"{path}: this is not UTF-8, UTF-16, UTF-32 or Windows-1252. Save the file as plain text.")
    # The library's own ranking is for prose, and takes code with one Thai letter for Windows-1252.
    return max(map(str, readings), key=_ascii_share)


def read_text(path: Path | str) -> str:
    """The text of a file, with plain line ends. A file that holds more than text is refused."""
    text = plain_lines(read_source(path)).rstrip(_PADDING)
    if text.startswith("{\\rtf"):
        raise InputError(f"{path}: this is a rich text (RTF) document. Save it as plain text.")
    if control := _CONTROL_CHARACTER.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise InputError(f"{path}, line {line}: control character {control[0]!r}. Save the file as plain text.")
    return text


def read_yaml[Model: Settings](path: Path | str, model: type[Model]) -> Model:
    """A YAML file as `model`. Validators find the file's folder in `info.context["folder"]`."""
    context = {"folder": Path(path).absolute().parent}
    text = read_text(path)
    refusals = []
    for spaced in dict.fromkeys(map(text.expandtabs, TAB_WIDTHS)):
        try:
            return validate_yaml(plain_yaml(spaced), model, str(path), context)
        except InputError as refusal:
            refusals.append(refusal)
    if len(refusals) > 1:
        raise InputError(f"{refusals[0]}\n{path} has tabs, which YAML does not allow. Indent with spaces.")
    raise refusals[0]
