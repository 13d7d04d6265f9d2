"""The page and its controls. Clicks only queue work, and one loop does it, so nothing races."""

import queue
import socket
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import viser

from toyblocks.errors import InputError, ToyBlocksError
from toyblocks.robots.panda import FPS
from toyblocks.viewer import panels
from toyblocks.viewer.playlists import Playlist
from toyblocks.viewer.stage import Stage

SPEEDS = {"0.25x": 0.25, "0.5x": 0.5, "1x": 1.0, "2x": 2.0, "4x": 4.0}


def _is_extra(video: str) -> bool:
    return video.endswith(("_depth", "_mask"))


def open_server(host: str, port: int) -> viser.ViserServer:
    """A server on `port`, or on the next one that is free."""
    try:  # viser would wait for ever on an address that it cannot have
        family, _, _, _, address = socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)[0]
        socket.create_server(address, family=family).close()
    except (OSError, UnicodeError) as error:
        raise InputError(f"--host: this machine cannot listen on '{host}' ({error}). Try 127.0.0.1.") from error
    server = viser.ViserServer(host, port, label="ToyBlocks", verbose=False)
    # Sharing would send the data through a tunnel on the internet.
    server.gui.configure_theme(show_logo=False, show_share_button=False)
    server.gui.main_panel.dock_right()
    server.gui.main_panel.set_width(380)
    return server


class Player:
    """Everyone who opens the page sees, and steers, the same playback."""

    def __init__(self, server: viser.ViserServer, playlists: Sequence[Playlist], index: int = 0) -> None:
        self._server, self._stage = server, Stage(server)
        gui: Any = server.gui  # mypy takes the `value` of viser's controls for read-only
        self._playlists = {playlist.name: playlist for playlist in playlists}
        self._work: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._source = gui.add_dropdown("Show", list(self._playlists), visible=len(playlists) > 1)
        self._episode = gui.add_number("Episode", index, min=0, max=playlists[0].length - 1, step=1)
        buttons = gui.add_button_group("", ["Previous", "Next"])
        self._message, self._caption, self._timeline = (gui.add_html("") for _ in range(3))
        self._frame = gui.add_slider("Frame", 0, 1, 1, 0)
        self._segment = gui.add_dropdown("Segment", [""])
        self._playing = gui.add_checkbox("Play", False)
        self._speed = gui.add_dropdown("Speed", list(SPEEDS), initial_value="1x")
        self._images: dict[str, viser.GuiImageHandle] = {}
        self._monitor = gui.add_panel(visible=False)
        self._wall = self._monitor.add_tab("Videos")
        self._monitor.dock_left()
        self._monitor.set_width(350)
        self._on_change(self._source, lambda _: self._load(0))
        self._on_change(self._episode, lambda number: self._load(int(number or 0)))
        self._on_change(self._frame, self._seek)
        self._on_change(self._segment, lambda title: self._seek(self._starts.get(title, 0)))
        buttons.on_click(lambda _: self._work.put(lambda: self._load(self._index + (buttons.value == "Next" or -1))))
        self._load(index)

    def _on_change(self, control: viser.GuiInputHandle, act: Callable) -> None:
        async def changed(event: viser.GuiEvent) -> None:  # async, so that it runs at once and in order
            if event.client is not None:  # playback moves the controls too
                value = control.value
                self._work.put(lambda: act(value))

        control.on_update(changed)

    def _load(self, index: int) -> None:
        playlist = self._playlists[self._source.value]
        self._index = self._episode.value = index % playlist.length
        self._episode.max, self._episode.label = playlist.length - 1, f"Episode (of {playlist.length})"
        self._take = take = playlist.load(self._index)
        self._position, self._shown = 0.0, -1
        self._screens = {name: panels.Screen(take, name) for name in sorted(take.videos, key=_is_extra)}
        starts = np.cumsum([0, *(tried.length for tried in take.rollout.attempts)]).tolist()
        self._starts = {
            f"{tried.segment}.{tried.attempt} {panels.step_title(tried, take.rollout)}": start
            for tried, start in zip(take.rollout.attempts, starts, strict=False)
        }
        self._message.content, self._caption.content = "", panels.caption(take)
        self._segment.options = list(self._starts) or [""]
        self._frame.value, self._frame.max = 0, max(len(take.rollout.frames) - 1, 1)
        with self._wall:
            for name in (name for name in self._screens if name not in self._images):
                self._images[name] = self._server.gui.add_image(np.zeros((2, 2, 3), np.uint8), format="jpeg")
        self._monitor.visible = bool(self._screens)
        self._stage.set_up(take)

    def _seek(self, row: int) -> None:
        self._position, self._playing.value = float(row), False

    def _show(self, row: int) -> None:
        rollout, self._shown = self._take.rollout, row
        with self._server.atomic():
            self._stage.show(row)
            self._frame.value, self._timeline.content = row, panels.timeline(rollout, row)
            if len(rollout.frames):
                self._segment.value = list(self._starts)[rollout.attempt_index[row]]
            for name, screen in self._screens.items():
                self._images[name].image = screen.picture(row)

    def advance(self, seconds: float) -> None:
        """Act on the controls, move playback on by `seconds`, and show the frame that it has reached."""
        try:
            while not self._work.empty():
                self._work.get()()
            if self._playing.value and self._server.get_clients():
                self._position += seconds * FPS * SPEEDS[self._speed.value]
            self._position %= max(len(self._take.rollout.frames), 1)
            if int(self._position) != self._shown:
                self._show(int(self._position))
        except ToyBlocksError as error:  # one damaged episode must not end the viewing of the others
            self._message.content = panels.message(str(error))

    def run(self) -> None:
        """Play until interrupted. Frames are dropped rather than shown late."""
        before = time.monotonic()
        while True:
            now = time.monotonic()
            self.advance(now - before)
            before = now
            time.sleep(max(0.002, now + 1 / FPS - time.monotonic()))
