"""Reading the files that users write, however their editor saved them."""

import codecs
import re
from pathlib import Path

from toyblocks.config.settings import Settings
from toyblocks.config.yaml_schema import validate_yaml
from toyblocks.errors import InputError, suggest

MAX_FILE_BYTES = 1_000_000

# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_SPACES = (0x0B, 0x0C, 0xA0, 0x1680, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000)
_INVISIBLE = (0x1A, 0xAD, *range(0x200B, 0x2010), *range(0x202A, 0x202F), 0x2060, *range(0x2066, 0x206A), 0xFEFF)
_PLAIN = str.maketrans(
    {
        **dict.fromkeys(_SPACES, " "),
        **dict.fromkeys(_INVISIBLE, ""),
        **dict.fromkeys((0x0D, 0x85, 0x2028, 0x2029), "\n"),
        **dict.fromkeys((0x201C, 0x201D, 0x201E), '"'),
        **dict.fromkeys((0x2010, 0x2011, 0x2212), "-"),
        **{code: chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)},  # full-width forms of ASCII
    }
)
# Inside a word these may belong to a file's name, so they stay.
_CURLY_QUOTE = re.compile(r"(?<!\w)[\u2018-\u201a]|[\u2018-\u201a](?!\w)")
_LONG_DASH = re.compile(r"(?<!\w)[\u2012-\u2014]")
_CODE_FENCE = re.compile(r"^```\w* *$", re.MULTILINE)  # pasted along with the code from a web page
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")

#: What a tab may stand for in YAML, which itself forbids them.
_TAB_WIDTHS = (2, 4, 8)


def plain_text(text: str) -> str:
    """`text` with plain line ends, spaces, quotes and dashes in place of those that word processors put in."""
    text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").translate(_PLAIN)
    return _LONG_DASH.sub("-", _CURLY_QUOTE.sub("'", text))


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, errors="replace")
    # Mostly ASCII text in UTF-16 has a zero in every other byte.
    for offset, encoding in ((1, "utf-16-le"), (0, "utf-16-be")):
        if data[offset::2].count(0) > len(data) / 4:
            return data.decode(encoding, errors="replace")
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data.removeprefix(codecs.BOM_UTF8).decode("cp1252", errors="replace")


def _read_bytes(path: Path) -> bytes:
    try:
        if path.is_dir():
            raise InputError(f"{path}: this is a folder, not a file.")
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except FileNotFoundError:
        others = sorted(other.name for other in path.parent.glob("*") if other.suffix == path.suffix)
        raise InputError(f"{path}: no such file. {suggest(path.name, others) if others else ''}".strip()) from None
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: cannot be read: {getattr(error, 'strerror', error)}.") from None


def read_source(path: Path | str) -> str:
    """The text of a file in UTF-8, UTF-16, UTF-32 or Windows-1252, just as it is."""
    data = _read_bytes(Path(path))
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{path}: the file is larger than the limit of {MAX_FILE_BYTES:,} bytes.")
    return _decode(data)


def read_text(path: Path | str) -> str:
    """The `plain_text` of a file in any encoding that `read_source` reads."""
    text = _CODE_FENCE.sub("", plain_text(read_source(path))).rstrip("\0")
    if text.startswith("{\\rtf"):
        raise InputError(f"{path}: this is a rich text (RTF) document. Save it as plain text.")
    if control := _CONTROL.search(text):
        line = text.count("\n", 0, control.start()) + 1
        raise InputError(f"{path}, line {line}: control character {control[0]!r}. Save the file as plain text.")
    return text


def read_yaml[Model: Settings](path: Path | str, model: type[Model]) -> Model:
    """A YAML file as `model`. Validators find the file's folder in `info.context["folder"]`."""
    text = read_text(path)
    context = {"folder": Path(path).absolute().parent}
    errors = []
    for width in _TAB_WIDTHS if "\t" in text else _TAB_WIDTHS[:1]:
        try:
            return validate_yaml(text.expandtabs(width), model, str(path), context)
        except InputError as error:
            errors.append(error)
    raise errors[0]
