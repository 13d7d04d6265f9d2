"""The viewer's web server."""

import socket

import viser

from toyblocks.errors import InputError

PANEL_WIDTH = 360  # px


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
    server.gui.main_panel.set_width(PANEL_WIDTH)
    return server
