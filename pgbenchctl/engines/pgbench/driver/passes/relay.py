"""pgbench throws its rows away. A relay stands between it and a server, and keeps what passes."""

import select
import socket
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack

# The kinds of the server's messages are single letters.
Message = tuple[bytes, bytes]
_HEADER_BYTES = 5
_CHUNK_BYTES = 2**16
_LOOK_AT_THE_CLIENT_SECONDS = 0.05


def _whole_messages(received: bytearray) -> Iterator[Message]:
    """Take the messages that have arrived in full out of the buffer."""
    while len(received) >= _HEADER_BYTES:
        end = 1 + int.from_bytes(received[1:_HEADER_BYTES], "big")
        if len(received) < end:
            return
        yield bytes(received[:1]), bytes(received[_HEADER_BYTES:end])
        del received[:end]


def _pass_on(client: socket.socket, server: socket.socket) -> Iterator[Message]:
    """Pass bytes both ways until one side hangs up, and yield the server's messages."""
    other = {client: server, server: client}
    # A pipeline sends and receives at once, so neither direction may wait for the other.
    unsent = {client: bytearray(), server: bytearray()}
    received = bytearray()
    while True:
        readable, writable, _ = select.select(other, [end for end in other if unsent[end]], [])
        try:
            for end in writable:
                del unsent[end][: end.send(unsent[end], socket.MSG_DONTWAIT)]
            for end in readable:
                if not (chunk := end.recv(_CHUNK_BYTES)):
                    return
                unsent[other[end]] += chunk
                if end is server:
                    received += chunk
        except ConnectionError:
            return
        yield from _whole_messages(received)


def relay(
    listener: socket.socket, server_socket: str, process: subprocess.Popen[bytes]
) -> Iterator[Message]:
    """Serve the process's connections one after the other, until it ends."""
    while process.poll() is None:
        if select.select([listener], [], [], _LOOK_AT_THE_CLIENT_SECONDS)[0]:
            with ExitStack() as held:
                client = held.enter_context(listener.accept()[0])
                server = held.enter_context(socket.socket(socket.AF_UNIX))
                if not server.connect_ex(server_socket):
                    yield from _pass_on(client, server)
