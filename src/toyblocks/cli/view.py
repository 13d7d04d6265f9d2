"""`toyblocks view`."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from toyblocks.errors import InputError


def command(
    dataset: Annotated[Path, typer.Argument(help="A dataset, a results folder, an evaluation or a file of rollouts.")],
    failures: Annotated[bool, typer.Option("--failures", help="Show only the episodes that failed.")] = False,
    episode: Annotated[int, typer.Option(min=0, help="The episode to begin with.")] = 0,
    host: Annotated[str, typer.Option(help="The address to listen on. The page has no password.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="If it is taken, the next free one is used.")] = 8080,
) -> None:
    """Play episodes in the browser: the 3D scene, the labelled videos and a timeline of segments."""
    from toyblocks.viewer.player import Player
    from toyblocks.viewer.playlists import find_playlists
    from toyblocks.viewer.server import open_server

    playlists = find_playlists(dataset, failures)
    if episode >= playlists[0].length:
        raise InputError(f"--episode: {dataset} has no episode {episode}. Choose from 0 to {playlists[0].length - 1}.")
    server = open_server(host, port)
    try:
        with suppress(KeyboardInterrupt):
            player = Player(server, playlists, partial(find_playlists, dataset, failures), episode)
            address = f"[{host}]" if ":" in host else host
            print(f"Open http://{address}:{server.get_port()} (Ctrl-C stops)", flush=True)
            player.run()
    finally:
        server.stop()
