"""A host's connection to the ops host: TLS whose pre-shared key is that host's token, so each end proves the other.

On it go frames, each after its length. A message is one frame of JSON. A stream is many, and then an empty one.
"""

import json
import socket
import ssl
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import read_json
from hermes_sidecars.ops import token_path
from hermes_sidecars.vault import delivered
from hermes_sidecars.watch import CONFIG

FRAME_BYTES, MAX_FRAME_BYTES = 64 << 10, 1 << 20
SHORT, LONG = 5, 6 * 3600
"""Seconds of silence: of a greeting or a report, and while a repository is busy."""


class Link:
    """As a file, it is the stream that is under way."""

    def __init__(self, connection: ssl.SSLSocket) -> None:
        self.connection, self._file = connection, connection.makefile("rb")
        for level, option, value in (
            (socket.IPPROTO_TCP, socket.TCP_NODELAY, 1),
            (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),  # So that a peer that has lost its power is missed.
            (socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 30),
            (socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 10),
        ):
            connection.setsockopt(level, option, value)

    def send(self, message: object = None, error: str | None = None) -> None:
        self._put(json.dumps([message, error]).encode())

    def receive(self) -> Any:
        message, error = json.loads(self.read())
        if error:
            raise Problem(error)
        return message

    def write(self, data: bytes) -> None:
        for start in range(0, len(data), FRAME_BYTES):
            self._put(data[start : start + FRAME_BYTES])

    def end(self) -> None:
        self._put(b"")

    def read(self, _: int = 0) -> bytes:
        (length,) = struct.unpack("!I", self._exactly(4))
        if length > MAX_FRAME_BYTES:
            raise ConnectionError("a frame is too long")
        return self._exactly(length)

    def _put(self, frame: bytes) -> None:
        self.connection.sendall(struct.pack("!I", len(frame)) + frame)

    def _exactly(self, length: int) -> bytes:
        if len(data := self._file.read(length)) < length:
            raise ConnectionError("the connection was cut")
        return data


@contextmanager
def call(verb: str, patience: float = LONG, /, **arguments: Any) -> Iterator[Link]:
    config, context = read_json(CONFIG), _context(ssl.PROTOCOL_TLS_CLIENT)
    (address, port), key = config["ops"], delivered.value(token_path(config["host"])).encode()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE  # The cipher has no certificates.
    context.set_psk_client_callback(lambda _: (config["host"], key))
    try:
        connection = context.wrap_socket(socket.create_connection((address, port), SHORT))
    except OSError as error:
        raise Problem(f"{address}:{port} can't be reached ({error}). Is the ops host up, and that port open?") from None
    with connection:
        connection.settimeout(patience)
        try:
            (link := Link(connection)).send({"verb": verb, "arguments": arguments})
            yield link
        except (ConnectionError, TimeoutError, ssl.SSLError) as error:
            raise Problem(f"the ops host broke off: {error}") from None


def ask(verb: str, patience: float = SHORT, /, **arguments: Any) -> Any:
    with call(verb, patience, **arguments) as link:
        return link.receive()


def accept(connection: socket.socket, key_of: Callable[[str], str]) -> tuple[str, Link]:
    """The caller's name, once it has shown that it has that name's key."""
    context, names = _context(ssl.PROTOCOL_TLS_SERVER), []

    def key(name: str | None) -> bytes:
        names.append(name or "")
        return key_of(names[-1]).encode()

    context.set_psk_server_callback(key)
    connection.settimeout(SHORT)
    link = Link(context.wrap_socket(connection, server_side=True))
    return names[-1], link


def probe() -> str:
    ask("hello")
    return "it takes our reports"


def _context(protocol: ssl._SSLMethod) -> ssl.SSLContext:
    context = ssl.SSLContext(protocol)
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    context.options |= ssl.OP_NO_RENEGOTIATION | ssl.OP_NO_TICKET
    context.set_ciphers("ECDHE-PSK-CHACHA20-POLY1305")
    return context
