"""OpenAI's API, for the bearers of a token."""

import asyncio
import hashlib
import time
from pathlib import Path
from typing import Any

import orjson
from aiohttp import web
from aiohttp.typedefs import Handler

from hermes_sidecars.router import metrics, proof
from hermes_sidecars.router.backends import Backend, Unreachable
from hermes_sidecars.router.brain import HOLD_SHARE, Brain
from hermes_sidecars.router.config import BACKGROUND
from hermes_sidecars.router.relay import Cut, relay

MAX_REQUEST_BYTES = 32 << 20
BRAIN = web.AppKey("brain", Brain)
ENDPOINTS = {  # The field that each needs, and the kind of model that the alias means there if the site has one.
    "/v1/chat/completions": ("messages", "chat"),
    "/v1/completions": ("prompt", "chat"),
    "/v1/embeddings": ("input", "embedding"),
    "/v1/rerank": ("documents", "reranker"),
}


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

    def name_of(self, authorization: str) -> str | None:
        found = self._file.stat()
        if self._version != (found.st_ino, found.st_mtime_ns):
            self._version = found.st_ino, found.st_mtime_ns
            self._by_digest = {
                self._digest(token): name for name, token in orjson.loads(self._file.read_bytes()).items()
            }
        return self._by_digest.get(self._digest(authorization.partition(" ")[2].strip()))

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
        if (request.content_length or 0) > MAX_REQUEST_BYTES:
            raise web.HTTPRequestEntityTooLarge(MAX_REQUEST_BYTES, request.content_length or 0)
        return await handler(request)
    except Refused as refused:
        return refused.response()
    except web.HTTPClientError as error:
        return Refused(error.status, error.reason.lower().replace(" ", "_"), error.text or error.reason).response()


async def json_object(request: web.Request) -> dict[str, Any]:
    try:
        body = orjson.loads(await request.read())
    except orjson.JSONDecodeError as error:
        raise Refused(400, "invalid_json", f"The body isn't JSON: {error}") from None
    if not isinstance(body, dict):
        raise Refused(400, "invalid_json", "The body must be a JSON object.")
    return body


async def models(request: web.Request) -> web.Response:
    config = request.app[BRAIN].config
    context = min(model.context for model in config.models.values() if model.kind == "chat")
    contexts = {config.alias: context} | {backend.name: backend.config.context for backend in request.app[BRAIN].kept()}
    entries = [
        {"id": name, "object": "model", "created": 0, "owned_by": "hermes-homelab", "max_model_len": tokens}
        for name, tokens in contexts.items()
    ]
    if name := request.match_info.get("name"):
        if name not in contexts:
            raise Refused(404, "model_not_found", f"There is no model {name!r}. Use {config.alias}.")
        return web.json_response(entries[list(contexts).index(name)])
    return web.json_response({"object": "list", "data": entries})


async def generate(request: web.Request) -> web.StreamResponse:
    body: dict[str, Any] | None
    brain, body, arrived = request.app[BRAIN], await json_object(request), time.monotonic()
    needed, kind = ENDPOINTS[request.path]
    if not body.get(needed) or not isinstance(
        body[needed], list if needed in ("messages", "documents") else list | str
    ):
        raise Refused(400, "invalid_request", f"{needed} is missing, empty or of the wrong type.")
    if needed == "messages" and request["client"] in brain.config.agents:
        brain.prefix = proof.prefix_of(body) or brain.prefix
    if request["client"].endswith(BACKGROUND):
        await brain.traffic.lull(brain.config.timeouts["client"])
        arrived = time.monotonic()
    name = body.get("model")
    while True:
        try:
            await brain.traffic.admit(arrived + brain.config.timeouts["client"] * HOLD_SHARE - time.monotonic())
        except TimeoutError:
            raise Refused(503, "model_loading", "The model is still loading. Try again.") from None
        backend = _backend_for(brain, name, kind)
        outcome = "abandoned"
        try:
            with brain.traffic.using(backend):
                # Parsed, it is several times its size, and a generation is long. A retry parses it again.
                encoded, body = _encode(body or await json_object(request), backend, kind), None
                response = await relay(request, backend, encoded, brain.config.timeouts["router"])
            outcome = "ok" if response.status == 200 else "refused"
            return response
        except Unreachable as unreachable:
            outcome = "unreachable"
            if (backend is not brain.live and name != brain.config.alias) or not brain.lost(backend):
                raise Refused(503, "model_unavailable", f"{unreachable}.") from None
            await asyncio.sleep(0.05)
        except Cut as cut:
            outcome = "cut"
            if "stream" not in request:
                raise Refused(502, "backend_failed", f"{cut}.") from None
            if request.transport:  # Abort, don't close: Hermes would repair and run a truncated tool call.
                request.transport.abort()
            return web.Response()
        except Refused:
            outcome = "refused"
            raise
        finally:
            metrics.REQUESTS.labels(request["client"], backend.name, outcome).inc()
            metrics.SECONDS.labels(backend.name).observe(time.monotonic() - arrived)


def _backend_for(brain: Brain, name: object, kind: str) -> Backend:
    alias = brain.config.alias
    if name not in (alias, *brain.backends):
        raise Refused(404, "model_not_found", f"There is no model {str(name)[:100]!r}. Use {alias}.")
    if brain.wishes.paused:
        raise Refused(503, "paused", "The brain is paused. `hermesctl brain auto` starts it again.")
    if name == alias:
        special = (backend for backend in brain.kept() if backend.config.kind == kind != "chat")
        if backend := next(special, brain.live):
            return backend
        raise Refused(503, "model_unavailable", f"No model can serve: {brain.trouble and brain.trouble.text}")
    for backend in brain.kept():
        if backend.name == name:
            return backend
    raise Refused(409, "model_not_loaded", f"{name} isn't loaded. Use {alias}.")


def _encode(body: dict[str, Any], backend: Backend, kind: str) -> bytes:
    try:
        guarded = backend.config.guardrails.apply(body) if kind == "chat" else body
        return orjson.dumps({**guarded, "model": backend.config.model})
    except (ValueError, orjson.JSONEncodeError) as error:
        raise Refused(400, "invalid_request", f"{error}.") from None
