"""Word processors and web pages put in spaces, quotes and dashes that only look like the plain ones."""

import re

_SPACES = "\x0b\x0c\xa0\u1680\u2000-\u200a\u202f\u205f\u3000"
_INVISIBLE = "\x1a\xad\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
_DASHES = "\u2010-\u2014\u2212\uff0d"
_SINGLE_QUOTES = "\u2018-\u201a"
_DOUBLE_QUOTES = "\u201c-\u201e"
_FULL_WIDTH_TO_ASCII = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}

_LINE_END = re.compile("\r{0,2}\n|[\r\x85\u2028\u2029]")
_CODE_FENCE = re.compile(r"^```\w* *$", re.MULTILINE)  # pasted along with the code from a web page
_LOOK_ALIKES = (
    (re.compile(f"[{_SPACES}]"), " "),
    (re.compile(f"[{_INVISIBLE}]"), ""),
    (re.compile(f"[{_DASHES}]"), "-"),
    (re.compile(f"[{_SINGLE_QUOTES}]"), "'"),
    (re.compile(f"[{_DOUBLE_QUOTES}]"), '"'),
)

_BLANK = f"[ {_SPACES}{_INVISIBLE}]"
_CURLY = f"[{_SINGLE_QUOTES}{_DOUBLE_QUOTES}]"
_VALUE_START = r"(?:(?<=[:,-] )|(?<=[\[{,]))"
_VALUE_END = r"(?= *(?:[,\]}]|$)| +#)"
#: The parts of a line of YAML that are its syntax, and so never part of a path or a name.
_YAML_SYNTAX = (
    re.compile(f"^(?:{_BLANK}|[-{_DASHES}])+"),  # indentation and bullets
    re.compile(f"^[ -]*[A-Za-z0-9_{_INVISIBLE}]+\uff1a"),  # a key with a full-width colon
    re.compile(rf"(?<=[:,\[{{]){_BLANK}+|(?<!{_BLANK}){_BLANK}++(?=[#\]}}]|$)"),  # around a value
)
_CURLY_QUOTED = re.compile(f"{_VALUE_START}({_CURLY})(.{{0,2000}}?){_CURLY}{_VALUE_END}")
# With no slash or file suffix in it, a list holds no path.
_LIST_OF_WORDS = re.compile(
    rf"{_VALUE_START}[\[\uff3b](?:(?!\.[A-Za-z])[^\]\uff3d/\\{{]){{0,500}}[\]\uff3d]{_VALUE_END}"
)
_FULL_WIDTH_LIST_MARKS = str.maketrans("\uff3b\uff0c\uff3d", "[,]")


def plain_lines(text: str) -> str:
    """`text` with a newline for every kind of line end, and without Markdown's code fences."""
    return _CODE_FENCE.sub("", _LINE_END.sub("\n", text))


def plain_text(text: str) -> str:
    """`text` with plain punctuation throughout: for sentences, PDDL and our own key words, never for paths."""
    text = plain_lines(text).translate(_FULL_WIDTH_TO_ASCII)
    for look_alike, plain in _LOOK_ALIKES:
        text = look_alike.sub(plain, text)
    return text


def _plainly_quoted(match: re.Match[str]) -> str:
    quote = plain_text(match[1])
    return f"{quote}{match[2]}{quote}"


def _plain_yaml_line(line: str) -> str:
    for syntax in _YAML_SYNTAX:
        line = syntax.sub(lambda match: plain_text(match[0]), line)
    line = _LIST_OF_WORDS.sub(lambda match: match[0].translate(_FULL_WIDTH_LIST_MARKS), line)
    return _CURLY_QUOTED.sub(_plainly_quoted, line)


def plain_yaml(text: str) -> str:
    """YAML with plain indentation, bullets and quotes around its values. The values themselves stay as typed."""
    return "\n".join(line if line.isascii() else _plain_yaml_line(line) for line in text.split("\n"))
