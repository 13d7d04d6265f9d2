"""What a look can name as its environment or table: built-in words, and the user's files and folders."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationInfo

from toyblocks.errors import suggest
from toyblocks.render.look.values import Word

#: Poly Haven's maps (CC0), as the viser package ships them.
PACKAGED_HDRIS = {
    "apartment": "lebombo_1k.jpg",
    "city": "potsdamer_platz_1k.jpg",
    "dawn": "kiara_1_dawn_1k.jpg",
    "forest": "forest_slope_1k.jpg",
    "lobby": "st_fagans_interior_1k.jpg",
    "night": "dikhololo_night_1k.jpg",
    "park": "rooitou_park_1k.jpg",
    "studio": "studio_small_03_1k.jpg",
    "sunset": "venice_sunset_1k.jpg",
    "warehouse": "empty_warehouse_01_1k.jpg",
}
ROOM = "room"
#: One for each module of `render.materials`.
MATERIALS = tuple(sorted(path.stem for path in (Path(__file__).parents[1] / "assets/materials").glob("[!_]*.py")))


def resolve_path(text: str, info: ValidationInfo) -> Path:
    """`text` as an absolute path, taken from the folder of the file that is being read."""
    return (Path((info.context or {}).get("folder") or ".") / Path(text).expanduser()).resolve()


def files_among(words: Iterable[str]) -> list[Path]:
    """The user's files among the words of a checked source."""
    return sorted({Path(word) for word in words if Path(word).is_absolute()})


@dataclass(frozen=True)
class Source(Word):
    """One of `names`, the word `group` for any of `members`, a file, or a folder for any of the files under it."""

    names: tuple[str, ...]
    group: str
    members: tuple[str, ...]
    suffixes: tuple[str, ...]

    def resolve(self, word: Any, info: ValidationInfo) -> Any:
        if not isinstance(word, str) or not word.strip():
            raise ValueError(f"expected a name, a file or a folder, not {word!r:.60}")
        if word in self.names:
            return word
        if word == self.group:
            return {"choice": list(self.members)}
        path, kinds = resolve_path(word, info), ", ".join(self.suffixes)
        if path.is_dir():
            if found := sorted(str(file) for file in path.rglob("*") if self._wanted(file.relative_to(path))):
                return {"choice": found}
            raise ValueError(f"the folder {path} holds no {kinds} file")
        # A stored look is read without a folder, and stays readable where its files are absent.
        if not path.exists() and (info.context or not Path(word).is_absolute()):
            hint = suggest(word, (*self.names, self.group))
            raise ValueError(f"'{word}' is not built in, and there is no {path}. {hint}")
        if path.suffix.lower() not in self.suffixes:
            raise ValueError(f"{path} is not a {kinds} file")
        return str(path)

    def _wanted(self, relative: Path) -> bool:
        hidden = any(part.startswith((".", "__MACOSX")) for part in relative.parts)
        return relative.suffix.lower() in self.suffixes and not hidden


HDRI_SOURCE = Source((*PACKAGED_HDRIS, ROOM), "packaged", tuple(PACKAGED_HDRIS), (".hdr", ".exr", ".jpg", ".jpeg"))
TABLE_SOURCE = Source(MATERIALS, "procedural", MATERIALS, (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff"))
