"""A model behind a WebSocket server that speaks openpi's protocol: metadata first, then an answer to each message."""

import os
import socket
import threading
import time
from contextlib import suppress
from typing import Any

from websockets.exceptions import InvalidURI, WebSocketException
from websockets.sync.client import ClientConnection, connect

from toyblocks.errors import InputError
from toyblocks.evaluation.policies import openpi_protocol
from toyblocks.evaluation.policies.model_inputs import Observation
from toyblocks.evaluation.policies.models import Model, PolicyError

KEY_VARIABLE = "TOYBLOCKS_API_KEY"
STARTUP_SECONDS = 5.0  # that a server is given which was started a moment ago
RETRY_SECONDS = 0.25
LARGEST_ANSWER = 64 * 2**20  # bytes


def _connect(url: str, timeout: float) -> ClientConnection:
    api_key = os.environ.get(KEY_VARIABLE)
    headers = {"Authorization": f"Api-Key {api_key}"} if api_key else None
    # No pings: a server that is busy computing answers none, and `timeout` is there for one that hangs.
    options: dict[str, Any] = {"compression": None, "proxy": None, "ping_interval": None, "close_timeout": 1}
    deadline = time.monotonic() + min(timeout, STARTUP_SECONDS)
    while True:
        try:
            return connect(url, additional_headers=headers, open_timeout=timeout, max_size=LARGEST_ANSWER, **options)
        except ConnectionRefusedError:
            if time.monotonic() > deadline:
                raise PolicyError(f"Nothing is listening at {url}. Start the policy server first.") from None
            time.sleep(RETRY_SECONDS)
        except (InvalidURI, ValueError) as error:
            raise InputError(f"'{url[:200]}' is no server address such as ws://127.0.0.1:8000: {error}.") from None
        except (OSError, WebSocketException) as error:
            raise PolicyError(f"Could not connect to {url}: {error}.") from None


class Server(Model):
    def __init__(self, url: str, timeout: float) -> None:
        self.name = f"The server at {url}"
        self._timeout = timeout
        self._timed_out = threading.Event()
        self._connection = _connect(url, timeout)
        try:
            metadata = self._exchange(None)
            self.declare(metadata if isinstance(metadata, dict) else {})
        except PolicyError:
            self.close()
            raise

    def _hang_up(self) -> None:
        self._timed_out.set()
        with suppress(OSError):
            self._connection.socket.shutdown(socket.SHUT_RDWR)

    def _exchange(self, message: bytes | None) -> Any:
        """Send the message, if there is one, and return the server's next."""
        # A timeout on recv would not do: send blocks too, once a server has stopped reading.
        alarm = threading.Timer(self._timeout, self._hang_up)
        alarm.start()
        try:
            if message:
                self._connection.send(message)
            answer = self._connection.recv()
        except (OSError, WebSocketException) as error:
            if self._timed_out.is_set():
                raise PolicyError(f"{self.name} gave no answer in {self._timeout:g} s: it timed out.") from None
            raise PolicyError(f"{self.name} closed the connection, or died ({error}).") from None
        finally:
            alarm.cancel()
        if isinstance(answer, str):  # how openpi's servers report an exception
            _, _, last_line = answer.strip().rpartition("\n")
            is_droid = "observation/" in last_line and "KeyError" in last_line
            hint = " For a DROID policy, add --layout droid." if is_droid else ""
            raise PolicyError(f"{self.name} reported an error: {last_line[:500]!r}.{hint}")
        try:
            return openpi_protocol.unpack(answer)
        except ValueError as error:
            raise PolicyError(f"{self.name} sent something that is not openpi's msgpack ({error}).") from None

    def infer(self, observation: Observation) -> Any:
        return self._exchange(openpi_protocol.pack(observation))

    def close(self) -> None:
        self._connection.close()
