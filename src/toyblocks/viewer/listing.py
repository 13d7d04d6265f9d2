"""The list of episodes, sorted and filtered."""

from collections.abc import Callable, Sequence
from operator import attrgetter
from typing import Any

from toyblocks.viewer.panels import html
from toyblocks.viewer.playlists import Entry

PAGE = 50  # rows
ANY_SPLIT = "any"
COLUMNS = ("index", "task", "seconds", "retries", "split")


class Listing:
    """Its controls go where viser is adding them at the time. `changed` is called when the user sets a filter."""

    def __init__(self, gui: Any, changed: Callable[[], None]) -> None:
        self._entries: Sequence[Entry] = ()
        self._sorted_by = "index"
        self._descending = False
        self._page = 0
        self._words = ""
        gui.add_html(html("search"))
        self._split = gui.add_dropdown("Split", [ANY_SPLIT])
        self._retries = gui.add_number("Least retries", 0, min=0, step=1)
        self._shortest = gui.add_number("Least seconds", 0, min=0, step=1)
        self._longest = gui.add_number("Most seconds", 0, min=0, step=1, hint="0 is no limit")
        self._table = gui.add_html("")
        for control in (self._split, self._retries, self._shortest, self._longest):
            control.on_update(lambda _: changed())

    def set_entries(self, entries: Sequence[Entry]) -> None:
        self._entries = entries
        self._page = 0
        self._split.options = [ANY_SPLIT, *sorted({entry.split for entry in entries})]

    def _passes(self, entry: Entry) -> bool:
        return (
            self._words in entry.task.lower()
            and self._split.value in (ANY_SPLIT, entry.split)
            and entry.retries >= (self._retries.value or 0)
            and (self._shortest.value or 0) <= entry.seconds <= (self._longest.value or entry.seconds)
        )

    def rows(self) -> list[Entry]:
        """The episodes that pass the filters, in the chosen order."""
        return sorted(filter(self._passes, self._entries), key=attrgetter(self._sorted_by), reverse=self._descending)

    def sort(self, column: str) -> None:
        """Sort by this column; the other way round if it is sorted by that already."""
        if column in COLUMNS:
            self._descending = column == self._sorted_by and not self._descending
            self._sorted_by = column
            self._page = 0

    def search(self, words: str) -> None:
        """Keep only the episodes whose task has this text, in any case."""
        self._words = words.strip().lower()

    def turn_page(self, pages: int) -> None:
        self._page += pages

    def show(self, current: int) -> None:
        rows = self.rows()
        last_page = max(len(rows) - 1, 0) // PAGE
        self._page = min(max(self._page, 0), last_page)
        first = self._page * PAGE
        self._table.content = html(
            "episodes",
            rows=rows[first : first + PAGE],
            first=first,
            matching=len(rows),
            total=len(self._entries),
            current=current,
            sorted_by=self._sorted_by,
            descending=self._descending,
        )
