"""What a look can name as its environment or table: built-in words, and the user's files and folders."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import ValidationInfo

from toyblocks.errors import InputError, suggest
from toyblocks.plugins import is_reference
from toyblocks.render.assets.materials import MATERIALS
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


def resolve_path(text: str, info: ValidationInfo) -> Path:
    """`text` as an absolute path, taken from the folder of the file that is being read."""
    folder = Path((info.context or {}).get("folder") or ".")
    return (folder / Path(text).expanduser()).resolve()


def files_among(words: Iterable[str]) -> list[Path]:
    """The user's files among the words of a checked source."""
    return sorted({Path(word) for word in words if Path(word).is_absolute()})


def plugins_among(words: Iterable[str]) -> list[str]:
    """The `module:object` of the plug-ins among the words of a checked material."""
    references = {MATERIALS.references.get(word, word) for word in words}
    return sorted(filter(is_reference, references))


class PictureSource(Word):
    """A name, the word `group` for any of `members`, a file, or a folder for any of the files under it."""

    group: str
    suffixes: tuple[str, ...]

    def names(self) -> tuple[str, ...]:
        raise NotImplementedError

    def members(self) -> tuple[str, ...]:
        raise NotImplementedError

    def resolve(self, word: Any, info: ValidationInfo) -> Any:
        if not isinstance(word, str) or not word.strip():
            raise ValueError(f"expected a name, a file or a folder, not {word!r:.60}")
        if word in self.names():
            return word
        if word == self.group:
            return {"choice": list(self.members())}
        path = resolve_path(word, info)
        if path.is_dir():
            return {"choice": self._files_under(path)}
        # A stored look is read without a folder, and stays readable where its files are absent.
        is_stored = not info.context and Path(word).is_absolute()
        if not path.exists() and not is_stored:
            hint = suggest(word, (*self.names(), self.group))
            raise ValueError(f"'{word}' is not built in, and there is no {path}. {hint}")
        if path.suffix.lower() not in self.suffixes:
            raise ValueError(f"{path} is not a {', '.join(self.suffixes)} file")
        return str(path)

    def _files_under(self, folder: Path) -> list[str]:
        files = sorted(str(file) for file in folder.rglob("*") if self._is_wanted(file.relative_to(folder)))
        if not files:
            raise ValueError(f"the folder {folder} holds no {', '.join(self.suffixes)} file")
        return files

    def _is_wanted(self, relative: Path) -> bool:
        is_hidden = any(part.startswith((".", "__MACOSX")) for part in relative.parts)
        return relative.suffix.lower() in self.suffixes and not is_hidden


class HdriSource(PictureSource):
    group = "packaged"
    suffixes = (".hdr", ".exr", ".jpg", ".jpeg")

    def names(self) -> tuple[str, ...]:
        return (*PACKAGED_HDRIS, ROOM)

    def members(self) -> tuple[str, ...]:
        return tuple(PACKAGED_HDRIS)


class TableSource(PictureSource):
    group = "procedural"
    suffixes = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff")

    def names(self) -> tuple[str, ...]:
        return tuple(MATERIALS)

    def members(self) -> tuple[str, ...]:
        """Ours alone, so that installing a plug-in changes no picture."""
        return tuple(MATERIALS.built_in)

    def resolve(self, word: Any, info: ValidationInfo) -> Any:
        """A plug-in becomes its `module:object`, so that a stored look names it even where it isn't installed."""
        try:
            references = plugins_among([word]) if isinstance(word, str) else []
            if not references or resolve_path(word, info).is_file():
                return super().resolve(word, info)
            if info.context:
                MATERIALS[word]  # a broken one is refused now, and not in a job
        except InputError as error:
            raise ValueError(str(error)) from error
        return references[0]


HDRI_SOURCE = HdriSource()
TABLE_SOURCE = TableSource()
