"""An OpenAI-compatible endpoint that serves the alias to the bearers of a token."""

import hmac
import json
import sys
from pathlib import Path

import aiohttp
from aiohttp import web

from hermes_sidecars.files import read_json

config = read_json(Path(sys.argv[1]))
model = next(iter(config["models"].values()))


def refuse(status: int, message: str) -> web.Response:
    return web.json_response({"error": {"message": message, "type": "invalid_request_error"}}, status=status)


async def handle(request: web.Request) -> web.StreamResponse:
    offered = request.headers.get("Authorization", "").encode()
    tokens = read_json(Path(config["tokens"])).values()
    if not any(hmac.compare_digest(offered, f"Bearer {token}".encode()) for token in tokens):
        return refuse(401, "a valid bearer token is required")
    if request.method == "GET":
        return web.json_response({"object": "list", "data": [{"id": config["alias"], "object": "model"}]})
    body = json.loads(await request.read())
    async with (
        aiohttp.ClientSession(timeout=aiohttp.ClientTimeout()) as session,
        session.post(f"http://127.0.0.1:{model['port']}{request.path}", json=body) as upstream,
    ):
        response = web.StreamResponse(status=upstream.status, headers={"Content-Type": upstream.headers["Content-Type"]})
        await response.prepare(request)
        async for chunk in upstream.content.iter_any():
            await response.write(chunk)
        return response


app = web.Application(client_max_size=32 << 20)
app.add_routes([web.get("/v1/models", handle), web.post("/v1/chat/completions", handle)])
web.run_app(app, port=config["port"], handler_cancellation=True, access_log=None)
