"""Splunk's MCP Server app, Context7, and the endpoint behind Codex."""

import base64
import json
import secrets

from aiohttp import web

from tests.standins.server import Server

ADMIN_PASSWORD = "correct horse"


async def mcp(request, tool, result):
    """A server with one tool, and no sessions."""
    if request.method != "POST":
        raise web.HTTPMethodNotAllowed(request.method, ["POST"])
    if not all(kind in request.headers.get("Accept", "") for kind in ("application/json", "text/event-stream")):
        raise web.HTTPNotAcceptable
    if "id" not in (call := await request.json()):
        return web.Response(status=202)
    hello = {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "x", "version": "1"},
    }
    results = {
        "initialize": hello,
        "tools/list": {"tools": [{"name": tool, "description": "Look it up.", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": result}]},
    }
    return web.json_response({"jsonrpc": "2.0", "id": call["id"], "result": results.get(call["method"], {})})


class Splunk(Server):
    """A token is shown once, is good only for MCP, and is known in lists by an id that minting doesn't tell."""

    EVENT = "the vault door was opened by the night guard at three"

    def __init__(self, release=2):
        self.release, self.tokens, self.minted, self.key = release, {"theirs": "someone's own"}, 0, False
        self.may_execute, self.down, self.used = True, False, []

    def routes(self):
        return [web.route("*", "/services/mcp", self._mcp), web.route("*", "/services/{path:.*}", self._manage)]

    async def _mcp(self, request):
        if self.down:
            raise web.HTTPServiceUnavailable
        if (token := request.headers.get("Authorization", "").removeprefix("Bearer ")) not in self.tokens.values():
            raise web.HTTPUnauthorized
        if not self.may_execute:
            raise web.HTTPForbidden
        self.used += [token] * ("tools/call" in await request.text())
        return await mcp(request, "run_query", self.EVENT)

    async def _manage(self, request):
        if (
            request.headers.get("Authorization")
            != "Basic " + base64.b64encode(f"admin:{ADMIN_PASSWORD}".encode()).decode()
        ):
            raise web.HTTPUnauthorized
        given = {**request.query, **await request.post()}
        match self.release, request.method, request.match_info["path"].split("/"):
            case 2, "POST", ["mcp_token", "key-pair"]:
                status, self.key = 409 if self.key else 201, True
                return web.json_response({}, status=status)
            case (1, "GET", ["mcp_token"]) | (2, "POST", ["mcp_token", "tokens"]) if self.release == 1 or self.key:
                if (given["username"], given["expires_on"]) != ("agent", "+90d"):
                    raise web.HTTPBadRequest
                self.minted += 1
                self.tokens[secrets.token_hex(8)] = token = f"{secrets.token_urlsafe()}==.{secrets.token_urlsafe()}=="
                return web.json_response({"token": token})
            case 1, "GET", ["authorization", "tokens"] if given["output_mode"] == "json":
                return web.json_response({"entry": [{"name": number} for number in self.tokens]})
            case 2, "GET", ["mcp_token", "tokens"]:
                rows = [{"token_id": number, "status": "active", "owner_username": "agent"} for number in self.tokens]
                return web.json_response({"tokens": rows if given.get("scope") == "all" else []})
            case 1, "DELETE", ["authorization", "tokens", "agent"]:
                self.tokens.pop(given["id"], None)
                return web.json_response({})
            case 2, "DELETE", ["mcp_token", "tokens", number]:
                del self.tokens[number]
                return web.json_response({})
        raise web.HTTPNotFound


class Context7(Server):
    """It takes anyone's handshake, and tells of a bad key only in a tool's text."""

    names, address, KEY = ("mcp.context7.com",), "127.0.0.4", "ctx7sk-0123456789"

    def routes(self):
        async def answer(request):
            said = {None: "docs, with no key", f"Bearer {self.KEY}": "docs, with a key"}
            return await mcp(request, "query-docs", said.get(request.headers.get("Authorization"), "Invalid API key"))

        return [web.route("*", "/mcp", answer)]


class OpenAI(Server):
    """The Responses API, for the bearer of one key, with one reply."""

    names, address, KEY = ("api.openai.com", "auth.openai.com", "chatgpt.com"), "127.0.0.5", "sk-" + "k" * 30

    def __init__(self):
        self.requests = []

    def routes(self):
        async def respond(request):
            if request.method == "GET":
                return web.Response(status=426)  # No WebSocket here.
            if request.headers.get("Authorization") != f"Bearer {self.KEY}":
                return web.json_response({"error": {"message": "Incorrect API key provided"}}, status=401)
            self.requests.append(await request.json())
            item = {
                "type": "message",
                "role": "assistant",
                "id": "m",
                "content": [{"type": "output_text", "text": "Use a lock."}],
            }
            events = [
                {"type": "response.created", "response": {"id": "r"}},
                {"type": "response.output_item.done", "item": item},
                {"type": "response.completed", "response": {"id": "r"}},
            ]
            text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
            return web.Response(text=text, content_type="text/event-stream")

        return [web.route("*", "/v1/responses", respond)]
