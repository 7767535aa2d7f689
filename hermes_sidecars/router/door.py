"""What every request passes: its token, its limits, and errors in OpenAI's shape."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from aiohttp import web
from aiohttp.typedefs import Handler

from hermes_sidecars.files import read_json
from hermes_sidecars.router import bodies

MAX_REQUEST_BYTES, MAX_AT_ONCE = 32 << 20, 256


class Refused(Exception):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code

    def response(self) -> web.Response:
        kind = "server_error" if self.status >= 500 else "invalid_request_error"
        error = {"message": str(self), "type": kind, "param": None, "code": self.code}
        return web.json_response({"error": error}, status=self.status)


class Clients:
    """Who bears a token. The secrets sync may replace the file at any time."""

    def __init__(self, file: Path) -> None:
        self._file, self._version = file, (0, 0)
        self._by_digest: dict[bytes, str] = {}
        self._taken: Counter[str] = Counter()

    def name_of(self, authorization: str) -> str | None:
        found = self._file.stat()
        if self._version != (found.st_ino, found.st_mtime_ns):
            self._version = found.st_ino, found.st_mtime_ns
            self._by_digest = {self._digest(token): name for name, token in read_json(self._file).items()}
        return self._by_digest.get(self._digest(authorization.partition(" ")[2].strip()))

    @contextmanager
    def share(self, client: str, size: int) -> Iterator[None]:
        """So that a client in a loop can't take the router's memory, or its connections, from the others."""
        if self._taken[client] + (megabytes := max(size >> 20, 1)) > MAX_AT_ONCE:
            limit = f"{MAX_AT_ONCE} requests, or as many MiB"
            raise Refused(429, "rate_limit_exceeded", f"A client may have {limit}, under way. Wait for an answer.")
        self._taken[client] += megabytes
        try:
            yield
        finally:
            self._taken[client] -= megabytes

    @staticmethod
    def _digest(token: str) -> bytes:
        """Looked up by digest, so that the time taken says nothing of a token."""
        return hashlib.sha256(token.encode(errors="replace")).digest()


CLIENTS = web.AppKey("clients", Clients)


@web.middleware
async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        request["client"] = request.app[CLIENTS].name_of(request.headers.get("Authorization", ""))
        if not request["client"]:
            raise Refused(
                401, "invalid_api_key", "A valid bearer token is needed. `hermesctl brain key NAME` gives one."
            )
        _check_size(request.content_length or 0)
        return await handler(request)
    except Refused as refused:
        return refused.response()
    except web.HTTPClientError as error:
        return Refused(error.status, error.reason.lower().replace(" ", "_"), error.text or error.reason).response()


def _check_size(size: int) -> None:
    if size > MAX_REQUEST_BYTES:
        raise Refused(413, "request_too_large", f"A request may have {MAX_REQUEST_BYTES >> 20} MiB.")


async def json_object(request: web.Request) -> dict[str, Any]:
    chunks, size = [], 0
    async for chunk in request.content.iter_any():  # Its own `read` would keep a copy until the answer's end.
        chunks.append(chunk)
        _check_size(size := size + len(chunk))
    try:
        return bodies.decode(b"".join(chunks))
    except ValueError as error:
        raise Refused(400, "invalid_json", str(error)) from None
