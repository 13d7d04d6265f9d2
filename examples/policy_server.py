"""A policy server for `toyblocks eval --policy ws://127.0.0.1:8000`, speaking openpi's protocol.

It needs numpy, msgpack and websockets, and not ToyBlocks: copy it into your model's environment, and replace `infer`.
"""

import argparse
import traceback
from typing import Any

import msgpack
import numpy as np
from websockets.sync.server import ServerConnection, serve

#: Sent on connecting. With `batched`, every value has a first axis of episodes. Only these `cameras` are rendered.
METADATA = {"batched": True, "cameras": ["front"]}
CHUNK = 25  # actions in each answer
WRIST = -2  # the arm's last joint, which comes just before the gripper


def infer(observation: dict[str, Any]) -> dict[str, Any]:
    """A stand-in for a model: it solves nothing, and in each chunk turns the wrist there and back."""
    state = observation["observation.state"]  # (B, joints + 1); also observation.images.front (B, H, W, 3) and prompt
    actions = np.repeat(state[:, None], CHUNK, axis=1)
    actions[:, :, WRIST] += 0.2 * np.sin(np.linspace(0, np.pi, CHUNK)) ** 2
    return {"actions": actions}


def encode_array(array: np.ndarray | np.generic) -> Any:
    if isinstance(array, np.generic):
        return array.item()
    return {b"__ndarray__": True, b"data": array.tobytes(), b"dtype": array.dtype.str, b"shape": array.shape}


def decode_array(fields: dict) -> Any:
    if b"__ndarray__" in fields:
        return np.frombuffer(fields[b"data"], fields[b"dtype"]).reshape(fields[b"shape"])
    return fields[b"data"] if b"__npgeneric__" in fields else fields


def converse(client: ServerConnection) -> None:
    client.send(msgpack.packb(METADATA))
    for message in client:
        try:
            answer = msgpack.packb(infer(msgpack.unpackb(message, object_hook=decode_array)), default=encode_array)
        except Exception:
            traceback.print_exc()
            answer = traceback.format_exc()  # text, not bytes, tells the client of an error
        client.send(answer)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", default="127.0.0.1", help="Anyone who can reach this address can use the model.")
    parser.add_argument("--port", type=int, default=8000, help="0 picks a free one.")
    arguments = parser.parse_args()
    with serve(converse, arguments.host, arguments.port, compression=None, max_size=None) as server:
        print(f"ws://{arguments.host}:{server.socket.getsockname()[1]}", flush=True)
        server.serve_forever()
