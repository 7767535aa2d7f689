"""OpenAI's API, for the bearers of a token."""

import asyncio
import time
from typing import Any

from aiohttp import web

from hermes_sidecars.router import bodies, metrics
from hermes_sidecars.router.backends import Backend, Unreachable
from hermes_sidecars.router.brain import HOLD_SHARE, Brain
from hermes_sidecars.router.config import BACKGROUND
from hermes_sidecars.router.door import CLIENTS, Refused, json_object
from hermes_sidecars.router.relay import Cut, relay

BRAIN = web.AppKey("brain", Brain)
ENDPOINTS = {  # The field that each needs, and the kind of model that the alias means there if the site has one.
    "/v1/chat/completions": ("messages", "chat"),
    "/v1/completions": ("prompt", "chat"),
    "/v1/embeddings": ("input", "embedding"),
    "/v1/rerank": ("documents", "reranker"),
}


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
    with request.app[CLIENTS].share(request["client"], request.content_length or 0):
        return await _generate(request)


async def _generate(request: web.Request) -> web.StreamResponse:
    brain, body, arrived = request.app[BRAIN], await json_object(request), time.monotonic()
    needed, kind = ENDPOINTS[request.path]
    if not bodies.has(body, needed):
        raise Refused(400, "invalid_request", f"{needed} is missing, empty or of the wrong type.")
    if needed == "messages" and request["client"] in brain.config.agents:
        brain.prefix = bodies.prefix_of(body) or brain.prefix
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
                encoded, body = _encode(body, backend, kind), bodies.without_bulk(body)
                response = await relay(request, backend, encoded, brain.config.timeouts["router"])
            outcome = "ok" if response.status == 200 else "refused"
            return response
        except Unreachable as unreachable:
            outcome, body = "unreachable", bodies.bulk_of(encoded) | body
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
        return bodies.encode({**guarded, "model": backend.config.model})
    except (ValueError, RecursionError) as error:
        raise Refused(400, "invalid_request", f"{error}.") from None
