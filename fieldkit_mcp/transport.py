"""Streamable HTTP at /mcp, for the bearers of a token. It keeps no sessions, so a restart ends none."""

import asyncio
import hmac
import json
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

import uvicorn
from mcp.server.mcpserver import MCPServer
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import Message, Receive, Scope, Send

SESSION = "mcp-session-id"


def serve(server: MCPServer[Any], listen: str, tokens: Path) -> None:
    """`tokens` is a JSON object of client → token, and may be replaced at any time."""
    host, _, port = listen.rpartition(":")
    app = Door(server, tokens)
    uvicorn.run(app, host=host.strip("[]") or "127.0.0.1", port=int(port), log_level="warning")


class Door:
    """Checks the token, and passes on a cancellation.

    A client of the 2025 protocols cancels in a request of its own, which the SDK drops when it keeps no sessions.
    So each client gets a session id that only tells it from the others, and its cancellation becomes a disconnect.
    """

    def __init__(self, server: MCPServer[Any], tokens: Path) -> None:
        # The token already stops a rebound browser, and clients reach this host under many names.
        security = TransportSecuritySettings(enable_dns_rebinding_protection=False)
        self._app = server.streamable_http_app(stateless_http=True, transport_security=security)
        self._tokens = tokens
        self._calls: dict[tuple[str, str], asyncio.Future[Message]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        offered = Headers(scope=scope).get("authorization", "").encode()
        for client, token in json.loads(self._tokens.read_bytes()).items():
            if token and hmac.compare_digest(offered, f"Bearer {token}".encode()):
                return await self._relay({**scope, "bearer": client}, receive, send)
        return await JSONResponse({"error": "a valid bearer token is required"}, 401)(scope, receive, send)

    async def _relay(self, scope: Scope, receive: Receive, send: Send) -> None:
        session, body, method = Headers(scope=scope).get(SESSION), bytearray(), None
        cancelled: asyncio.Future[Message] = asyncio.get_running_loop().create_future()

        async def listen() -> Message:
            nonlocal method
            arriving = asyncio.ensure_future(receive())
            try:
                done, _ = await asyncio.wait([arriving, cancelled], return_when=asyncio.FIRST_COMPLETED)
            finally:
                arriving.cancel()
            message = done.pop().result()
            body.extend(message.get("body", b""))
            if message["type"] == "http.request" and not message.get("more_body"):
                with suppress(ValueError, LookupError, TypeError, RecursionError):  # The SDK says what is wrong.
                    method = (request := json.loads(body))["method"]
                    if session and method == "tools/call":
                        self._calls[session, str(request["id"])] = cancelled
                    elif session and method == "notifications/cancelled":
                        call = self._calls.pop((session, str(request["params"]["requestId"])))
                        call.set_result({"type": "http.disconnect"})
            return message

        async def answer(message: Message) -> None:
            if method == "initialize" and message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], (SESSION.encode(), secrets.token_hex(16).encode())]
            await send(message)

        try:
            await self._app(scope, listen, answer)
        finally:
            self._calls = {key: call for key, call in self._calls.items() if call is not cancelled}
        if cancelled.done():
            await send({"type": "http.response.body"})
