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
from toyblocks.evaluation.policies import openpi_protocol as wire
from toyblocks.evaluation.policies.models import Model, Observation, PolicyError

KEY_VARIABLE = "TOYBLOCKS_API_KEY"
STARTUP_SECONDS, RETRY_SECONDS = 5.0, 0.25  # for a server that was started a moment ago
LARGEST_ANSWER = 64 * 2**20  # bytes


def _connect(url: str, timeout: float) -> ClientConnection:
    headers = {"Authorization": f"Api-Key {key}"} if (key := os.environ.get(KEY_VARIABLE)) else None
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
        self.name, self._timeout = f"The server at {url}", timeout
        self._connection, self._late = _connect(url, timeout), threading.Event()
        try:
            metadata = self._exchange(None)
            self.declare(metadata if isinstance(metadata, dict) else {})
        except PolicyError:
            self.close()
            raise

    def _hang_up(self) -> None:
        self._late.set()
        with suppress(OSError):
            self._connection.socket.shutdown(socket.SHUT_RDWR)

    def _exchange(self, message: bytes | None) -> Any:
        # A timeout on recv would not do: send blocks too, once a server has stopped reading.
        alarm = threading.Timer(self._timeout, self._hang_up)
        alarm.start()
        try:
            if message:
                self._connection.send(message)
            answer = self._connection.recv()
        except (OSError, WebSocketException) as error:
            if self._late.is_set():
                raise PolicyError(f"{self.name} gave no answer in {self._timeout:g} s: it timed out.") from None
            raise PolicyError(f"{self.name} closed the connection, or died ({error}).") from None
        finally:
            alarm.cancel()
        if isinstance(answer, str):  # how openpi's servers report an exception
            last = next(reversed(answer.strip().splitlines()), "")
            raise PolicyError(f"{self.name} reported an error: {last[:500]!r}.")
        try:
            return wire.unpack(answer)
        except ValueError as error:
            raise PolicyError(f"{self.name} sent something that is not openpi's msgpack ({error}).") from None

    def infer(self, observation: Observation) -> Any:
        return self._exchange(wire.pack(observation))

    def close(self) -> None:
        self._connection.close()
