"""Where things lie in a LeRobot v3 dataset, and what we keep beside them under `meta/toyblocks/`."""

import json
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
import pyarrow as pa

from toyblocks.errors import ToyBlocksError

FORMAT_VERSION = 2  # of meta/toyblocks/ and of our columns
CODEBASE_VERSION = "v3.0"
FILES_PER_CHUNK = 1000

DATA = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
VIDEO = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
INFO = "meta/info.json"
STATS = "meta/stats.json"
TASKS = "meta/tasks.parquet"
# One file however many episodes there are: LeRobot's merge misnumbers a source that has more than two.
ENTRIES = "meta/episodes/chunk-000/file-000.parquet"
CARD = "README.md"

OURS = "meta/toyblocks"
FORMAT = f"{OURS}/format.json"
FACTS = f"{OURS}/episodes.parquet"
PROVENANCE = f"{OURS}/provenance.json"
PROBLEMS = f"{OURS}/problems.json"

# The copies that `toyblocks export lerobot` makes have one of these in place of OURS.
EXPORT_RECORD = "meta/toyblocks_export.json"  # what it was made from; a later export may replace a folder with it
EVALUATION_MARK = "meta/toyblocks_evaluation.txt"

IMAGES = "observation.images."
MEGABYTE = 2**20
SPLITS = ("train", "validation")

#: A row of one of the per-episode tables.
type Row = dict[str, Any]


def file_place(number: int) -> dict[str, int]:
    """The chunk and file indices of a folder's file `number`."""
    chunk, file = divmod(number, FILES_PER_CHUNK)
    return {"chunk_index": chunk, "file_index": file}


def place_fields(folder: str, number: int) -> Row:
    """The fields of an episode's row in ENTRIES that point to file `number` of a folder such as `data`."""
    return {f"{folder}/{name}": index for name, index in file_place(number).items()}


def data_file(entry: Row) -> str:
    """The data file of the episode whose row in ENTRIES is `entry`."""
    return DATA.format(chunk_index=entry["data/chunk_index"], file_index=entry["data/file_index"])


def video_file(entry: Row, key: str) -> str:
    """The file that holds video feature `key` of the episode whose row in ENTRIES is `entry`."""
    chunk = entry[f"videos/{key}/chunk_index"]
    file = entry[f"videos/{key}/file_index"]
    return VIDEO.format(video_key=key, chunk_index=chunk, file_index=file)


# A file of the wrong build fails in whatever way the code that walks through it does.
_MALFORMED = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
_UNREADABLE = (OSError, pa.ArrowException, av.FFmpegError, *_MALFORMED)
_LONGEST_CAUSE = 200  # characters of a library's message that ours repeats


class DamagedFileError(ToyBlocksError):
    """A file is missing, cut short or not what it should be."""


def _cause(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"it lacks {error}"
    first_line = str(error).strip().partition("\n")[0]
    return first_line[:_LONGEST_CAUSE]


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Turn whatever goes wrong while `path` is read into an error that names it."""
    try:
        yield
    except FileNotFoundError as error:
        raise DamagedFileError(f"{path} is missing.") from error
    except _UNREADABLE as error:
        raise DamagedFileError(f"{path} is cut short or damaged ({_cause(error)}).") from error


def read_json(path: Path) -> Any:
    with blaming(path):
        return json.loads(path.read_bytes())


def write_json(path: Path, values: Any) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(values, indent=1, allow_nan=False) + "\n", encoding="utf-8")


def file_checksum(path: Path) -> int:
    """CRC-32 of a small file."""
    with blaming(path):
        return zlib.crc32(path.read_bytes())


def without_folders(values: Any) -> Any:
    """JSON values with each absolute path cut to its last part: a dataset says nothing of the machine that made it."""
    if isinstance(values, Mapping):
        return {key: without_folders(value) for key, value in values.items()}
    if isinstance(values, list | tuple):
        return [without_folders(value) for value in values]
    if isinstance(values, str) and Path(values).is_absolute():
        return Path(values).name
    return values
