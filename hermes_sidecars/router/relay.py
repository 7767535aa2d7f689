"""Pass one request to a backend, and its answer back."""

import re

import aiohttp
from aiohttp import web

from hermes_sidecars.router.backends import Backend, Unreachable

# Inside a JSON string the quotes would be escaped, so a model's own words can't match.
_FINISHED = re.compile(rb'"finish_reason": ?"(?!error"|")')
_DONE = re.compile(rb"^data: ?\[DONE\]", re.MULTILINE)


class Cut(Exception):
    """The backend stopped, or went silent, before its answer was whole."""


async def relay(request: web.Request, backend: Backend, body: bytes, silence: float) -> web.StreamResponse:
    """Raises Unreachable only if the backend can't have begun, so that trying again repeats no work.

    When the client leaves, this is cancelled, and the closed connection stops the backend.
    """
    url = backend.config.url + request.path.removeprefix("/v1")
    timeout = aiohttp.ClientTimeout(sock_connect=5, sock_read=silence)
    try:
        async with backend.session.post(url, data=body, headers=backend.headers, timeout=timeout) as upstream:
            if upstream.status == 503 and backend.config.loader:
                raise Unreachable(f"{backend.name} is loading")
            headers = {"Content-Type": upstream.headers.get("Content-Type", ""), "X-Brain-Model": backend.name}
            if upstream.status != 200 or upstream.content_type != "text/event-stream":
                return web.Response(status=upstream.status, body=await upstream.read(), headers=headers)
            response = request["stream"] = web.StreamResponse(headers=headers | {"Cache-Control": "no-cache"})
            await response.prepare(request)
            await _copy_events(upstream.content, response)
            return response
    except aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError:
        raise Unreachable(f"{backend.name} doesn't answer") from None
    except TimeoutError:
        raise Cut(f"{backend.name} was silent for {silence:g} s") from None
    except aiohttp.ClientError:
        raise Cut(f"{backend.name} broke off its answer") from None


async def _copy_events(source: aiohttp.StreamReader, response: web.StreamResponse) -> None:
    finished, partial = False, b""
    async for chunk in source.iter_any():
        lines, newline, partial = (partial + chunk).rpartition(b"\n")
        finished = finished or bool(_FINISHED.search(lines))
        if not finished and _DONE.search(lines):
            break
        await response.write(lines + newline)
    if not finished:
        raise aiohttp.ClientPayloadError
    await response.write_eof(partial)
