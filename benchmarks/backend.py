"""`python -m benchmarks.backend PORT`: a model server that costs next to nothing, so that what is in front shows."""

import json
import sys

import uvloop
from aiohttp import web

CALL = {"id": "1", "type": "function", "function": {"name": "get_weather", "arguments": '{"city": "Oslo"}'}}
CHOICE = {"index": 0, "message": {"role": "assistant", "tool_calls": [CALL]}, "finish_reason": "tool_calls"}
USAGE = {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2}
REPLY = {"id": "1", "object": "chat.completion", "created": 0, "model": "a", "choices": [CHOICE], "usage": USAGE}
BODY = json.dumps({**REPLY, "data": []}).encode()  # It does for the list of models, too.


async def answer(request: web.Request) -> web.Response:
    await request.read()
    return web.Response(body=BODY, content_type="application/json")


app = web.Application()
app.add_routes([web.route("*", "/v1/{path:.*}", answer)])
web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None, print=None, loop=uvloop.new_event_loop())
