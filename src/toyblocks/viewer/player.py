"""The page and its controls. Clicks only queue work, and one loop does it, so nothing races."""

import json
import queue
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import viser

from toyblocks.errors import InputError, ToyBlocksError
from toyblocks.viewer import panels
from toyblocks.viewer.listing import Listing
from toyblocks.viewer.playlists import Playlist, Take
from toyblocks.viewer.screens import Screen
from toyblocks.viewer.stage import Stage

SPEEDS = {"0.25x": 0.25, "0.5x": 0.5, "1x": 1.0, "2x": 2.0, "4x": 4.0}
REFRESH = 1 / 30  # s between updates of the page, at the least
PAUSE = 0.002  # s left to the server's thread after each
WIDE_WINDOW = 1100  # px, from which the videos get a column of their own
VIDEO_WIDTH = 340  # px
FROM_PAGE = "page:"  # begins the value of the hidden field through which panels.html.jinja sends commands


def _is_depth_or_mask(video: str) -> bool:
    return video.endswith(("_depth", "_mask"))


def _number_below(text: str, count: int, what: str) -> int:
    text = text.strip()
    if not (text.isdecimal() and len(text) < 20 and int(text) < count):
        raise InputError(f"There is no {what} '{text[:20]}'. Choose from 0 to {max(count - 1, 0)}.")
    return int(text)


class Player:
    """Everyone who opens the page sees, and steers, the same playback.

    `reopen` finds the playlists again, for when their files have been replaced.
    """

    def __init__(
        self,
        server: viser.ViserServer,
        playlists: Sequence[Playlist],
        reopen: Callable[[], Sequence[Playlist]],
        index: int = 0,
    ) -> None:
        self._server = server
        self._reopen = reopen
        self._stage = Stage(server)
        self._work: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._index = index
        self._take: Take | None = None
        self._screens: dict[str, Screen] = {}
        self._images: dict[str, viser.GuiImageHandle] = {}
        self._position = 0.0  # in frames
        self._shown_row: int | None = None
        self._is_wide = True
        self._add_controls(server.gui)
        self._set_playlists(playlists)
        self._work.put(partial(self._load, index))

    def _add_controls(self, gui: Any) -> None:
        async def from_page(event: viser.GuiEvent) -> None:  # async, so that it runs at once and in order
            self._work.put(partial(self._obey, event.target.value))

        def source_chosen(event: viser.GuiEvent) -> None:
            if event.client:  # else we set it ourselves
                self._work.put(self._switch_playlist)

        gui.add_text("Commands", FROM_PAGE).on_update(from_page)
        gui.add_html(panels.html("setup"))
        self._source = gui.add_dropdown("Show", [""])
        self._message = gui.add_html("")
        self._caption = gui.add_html("")
        tabs = gui.add_tab_group()
        with tabs.add_tab("Player"):
            self._timeline = gui.add_html("")
            self._now = gui.add_html("")
            self._playing = gui.add_checkbox("Play", False)
            gui.add_html(panels.html("boxes"))
            self._speed = gui.add_dropdown("Speed", list(SPEEDS), initial_value="1x")
            cameras = gui.add_checkbox("Show cameras", False)
        with tabs.add_tab("All episodes"):
            self._listing = Listing(gui, changed=lambda: self._work.put(self._show_listing))
        self._monitor = gui.add_panel(visible=False)
        self._wall = self._monitor.add_tab("Videos")
        self._monitor.dock_left()
        self._monitor.set_width(VIDEO_WIDTH)
        cameras.on_update(lambda _: self._work.put(lambda: self._stage.show_cameras(cameras.value)))
        self._source.on_update(source_chosen)

    @property
    def _playlist(self) -> Playlist:
        return self._playlists[self._source.value]

    @property
    def _frame_count(self) -> int:
        """A take with no frames still shows its start."""
        return max(len(self._take.rollout.frames), 1) if self._take else 0

    def _set_playlists(self, playlists: Sequence[Playlist]) -> None:
        self._playlists = {playlist.name: playlist for playlist in playlists}
        self._source.options = list(self._playlists)
        self._source.visible = len(playlists) > 1
        self._listing.set_entries(self._playlist.entries)

    def _switch_playlist(self) -> None:
        self._listing.set_entries(self._playlist.entries)
        self._load(0)

    def _show_listing(self) -> None:
        self._listing.show(self._index)

    def _say(self, text: str) -> None:
        self._message.content = panels.html("message", text)

    def _obey(self, sent: str) -> None:
        command, value, _ = json.loads(sent.removeprefix(FROM_PAGE))
        match command:
            case "episode":
                self._load(_number_below(value, self._playlist.length, "episode"))
            case "step_episode":
                self._load(self._neighbour(int(value)))
            case "frame":
                self._seek(_number_below(value, self._frame_count, "frame"))
            case "step_frame":
                self._seek(min(max(int(self._position) + int(value), 0), self._frame_count - 1))
            case "sort":
                self._listing.sort(value)
                self._show_listing()
            case "search":
                self._listing.search(value)
                self._show_listing()
            case "turn_page":
                self._listing.turn_page(int(value))
                self._show_listing()
            case "resize":
                self._lay_out(int(value) >= WIDE_WINDOW)

    def _lay_out(self, is_wide: bool) -> None:
        if is_wide == self._is_wide:
            return
        self._is_wide = is_wide
        if is_wide:
            self._monitor.dock_left()
            self._monitor.set_width(VIDEO_WIDTH)
        else:
            self._monitor.dock_below(self._server.gui.main_panel)

    def _neighbour(self, step: int) -> int:
        """The episode that is `step` further on in the list, as it is sorted and filtered."""
        order = [entry.index for entry in self._listing.rows()]
        position = order.index(self._index) + step if self._index in order else 0
        if not 0 <= position < len(order):
            raise InputError(f"The list has no {'later' if step > 0 else 'earlier'} episode.")
        return order[position]

    def _clear(self) -> None:
        """Leave nothing of the last episode, which could be taken for the next."""
        self._take = None
        self._screens = {}
        self._position = 0.0
        self._shown_row = None
        for panel in (self._message, self._caption, self._timeline, self._now):
            panel.content = ""
        for image in self._images.values():
            image.remove()
        self._images = {}
        self._stage.clear()

    def _load(self, index: int) -> None:
        self._clear()
        self._index = index
        if self._playlist.is_outdated():
            self._set_playlists(self._reopen())
            self._index = min(index, self._playlist.length - 1)
            self._say("The files have been replaced. These are the new ones.")
        self._show_listing()
        take = self._playlist.load(self._index)
        self._stage.set_up(take)
        self._caption.content = panels.html("caption", take, self._index, self._playlist.length)
        self._timeline.content = panels.timeline(take.rollout)
        self._screens = {name: Screen(take, name) for name in sorted(take.videos, key=_is_depth_or_mask)}
        self._monitor.visible = bool(self._screens)
        self._take = take

    def _seek(self, row: int) -> None:
        self._position = float(row)
        self._playing.value = False
        if self._take and len(self._screens) == len(self._take.videos):  # else it says why one is missing
            self._say("")

    def _show_picture(self, name: str, picture: np.ndarray) -> None:
        if name in self._images:
            self._images[name].image = picture
            return
        with self._wall:
            self._images[name] = self._server.gui.add_image(picture, format="jpeg")

    def _show(self, take: Take, row: int) -> None:
        self._shown_row = row
        with self._server.atomic():
            self._stage.show(row)
            self._now.content = panels.now(take.rollout, row)
            for name, screen in list(self._screens.items()):
                try:
                    self._show_picture(name, screen.picture(row))
                except ToyBlocksError as error:  # the other videos and the scene still play
                    self._say(str(error))
                    del self._screens[name]
                    if name in self._images:
                        self._images.pop(name).remove()

    def advance(self, seconds: float) -> None:
        """Act on the controls, move playback on by `seconds`, and show the frame that it has reached."""
        while not self._work.empty():
            self._guarded(self._work.get())
        if not (take := self._take):
            return
        if self._playing.value and self._server.get_clients():
            self._position += seconds * take.rollout.scene.fps * SPEEDS[self._speed.value]
            self._position %= self._frame_count
        if int(self._position) != self._shown_row:
            self._guarded(partial(self._show, take, int(self._position)))

    def _guarded(self, work: Callable[[], None]) -> None:
        """One damaged episode must not end the viewing of the others."""
        try:
            work()
        except ToyBlocksError as error:
            self._say(str(error))
        except (LookupError, OSError, ValueError) as error:  # files that change while they are read
            self._say(f"This episode can't be shown ({type(error).__name__}: {error}). Try `toyblocks check`.")

    def run(self) -> None:
        """Play until interrupted. Frames are dropped rather than shown late."""
        before = time.monotonic()
        while True:
            now = time.monotonic()
            self.advance(now - before)
            before = now
            time.sleep(max(PAUSE, now + REFRESH - time.monotonic()))
