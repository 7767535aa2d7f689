"""Slack's Web API and Socket Mode, for the app of our manifest.

Like Slack, it holds each method to a kind of token and a scope, answers errors with HTTP 200, limits a channel's posts,
gives each event to one socket alone, and takes a socket's URL only once.
"""

import asyncio
import itertools
import json
import secrets
import time
from collections import defaultdict

from aiohttp import web

from hermesctl.settings.platforms import MANIFEST
from tests.sites import eventually
from tests.standins.server import Server

TOKENS = {"SLACK_BOT_TOKEN": "xoxb-1-test", "SLACK_APP_TOKEN": "xapp-1-test"}
BOT, TEAM, HOME, CHANNEL = "UBOT00001", "T00000001", "C0000HOME", "C00000001"
ADMIN, USER, STRANGER = "U000ADMIN", "U0000USER", "USTRANGER"
SCOPES = {
    "auth.test": None,
    "chat.postMessage": "chat:write",
    "chat.postEphemeral": "chat:write",
    "chat.update": "chat:write",
    "assistant.threads.setStatus": "chat:write",
    "reactions.add": "reactions:write",
    "reactions.remove": "reactions:write",
    "users.info": "users:read",
    "users.conversations": "channels:read",
    "conversations.info": "channels:read",
    "conversations.replies": "channels:history",
}
BURST = 10


class Slack(Server):
    names, address = ("slack.com", "wss-primary.slack.com", "hooks.slack.com"), "127.0.0.2"
    hosts = "hermes", "vault"  # The ops host alerts by itself when the agent's can't.

    def __init__(self):
        self.manifest = json.loads(MANIFEST.read_text())
        self.scopes = set(self.manifest["oauth_config"]["scopes"]["bot"])
        self.posts, self.responses, self.acknowledged, self.refused = [], {}, set(), []
        self.sockets, self.opened, self.accepting = [], 0, True
        self.reactions = defaultdict(set)
        self._tickets, self._clock = set(), itertools.count(1)

    def settings(self):
        return {"users": [USER], "admins": [ADMIN], "home": HOME}

    def mention(self, user, text):
        """Returns the message's ts, which is its thread's."""
        event = {"user": user, "text": f"<@{BOT}> {text}", "channel": CHANNEL, "ts": self._ts(), "team": TEAM}
        return self._event({"type": "app_mention", **event})

    def direct(self, user, text):
        event = {"user": user, "text": text, "channel": f"D{user}", "channel_type": "im", "ts": self._ts()}
        return self._event({"type": "message", **event})

    def slash(self, user, text):
        """Returns the list that gets its replies."""
        (command,), key = self.manifest["features"]["slash_commands"], secrets.token_hex(8)
        payload = {"command": command["command"], "text": text, "user_id": user, "channel_id": CHANNEL, "team_id": TEAM}
        self.responses[key] = []
        self._send("slash_commands", {**payload, "response_url": f"https://hooks.slack.com/commands/{key}"})
        return self.responses[key]

    def operate(self, user, text):
        replies = self.slash(user, text)
        return eventually(lambda: replies)[0]

    def said(self, **fields):
        return [post["text"] for post in self.posts if fields.items() <= post.items()]

    def drop(self):
        for _, request in self.sockets:
            self._loop.call_soon_threadsafe(request.transport.abort)

    def routes(self):
        return [
            web.route("*", "/api/{method}", self._api),
            web.get("/link/", self._socket),
            web.post("/commands/{key}", self._respond),
        ]

    def _ts(self):
        return f"{int(time.time())}.{next(self._clock):06}"

    def _event(self, event):
        kind = "message.im" if event["type"] == "message" else event["type"]
        assert kind in self.manifest["settings"]["event_subscriptions"]["bot_events"]
        self._send("events_api", {"type": "event_callback", "team_id": TEAM, "event_id": event["ts"], "event": event})
        return event["ts"]

    def _send(self, kind, payload):
        envelope = {"envelope_id": secrets.token_hex(8), "type": kind, "payload": payload}
        socket, _ = eventually(lambda: self.sockets)[-1]
        asyncio.run_coroutine_threadsafe(socket.send_json(envelope), self._loop).result()
        eventually(lambda: envelope["envelope_id"] in self.acknowledged, every=0.05)

    async def _api(self, request):
        method, token = request.match_info["method"], request.headers.get("Authorization", "").removeprefix("Bearer ")
        raw = await request.text()
        given = json.loads(raw or "{}") if request.content_type == "application/json" else await request.post()
        reply = self._answer(method, token, {**request.query, **given})
        self.refused += [(method, reply["error"])] if "error" in reply else []
        headers = {"X-OAuth-Scopes": ",".join(sorted(self.scopes)), "Retry-After": "1"}
        status = 429 if reply.get("error") == "ratelimited" else 200
        return web.json_response({"ok": "error" not in reply, **reply}, status=status, headers=headers)

    def _answer(self, method, token, fields):
        if token not in TOKENS.values():
            return {"error": "invalid_auth" if token else "not_authed"}
        if token.startswith("xapp-") != (method == "apps.connections.open"):
            return {"error": "not_allowed_token_type"}
        if method == "apps.connections.open":
            self._tickets.add(ticket := secrets.token_hex(8))
            link = {"url": f"wss://wss-primary.slack.com/link/?ticket={ticket}"}
            return link if self.accepting else {"error": "service_unavailable"}
        if method not in SCOPES:
            return {"error": "unknown_method"}
        if SCOPES[method] not in (None, *self.scopes):
            return {"error": "missing_scope", "needed": SCOPES[method]}
        if (channel := fields.get("channel", HOME)) not in (HOME, CHANNEL) and not channel.startswith("DU"):
            return {"error": "channel_not_found"}
        if method in ("chat.postMessage", "chat.postEphemeral", "chat.update"):
            if not fields.get("text"):
                return {"error": "no_text"}
            if sum(post["channel"] == channel and post["at"] > time.time() - BURST for post in self.posts) > BURST:
                return {"error": "ratelimited"}
            self.posts.append({"ts": self._ts(), **fields, "at": time.time()})
            return {"channel": channel, "ts": self.posts[-1]["ts"]}
        if method.startswith("reactions."):
            marks, adding = self.reactions[fields["timestamp"]], method == "reactions.add"
            if (fields["name"] in marks) == adding:
                return {"error": "already_reacted" if adding else "no_reaction"}
            marks ^= {fields["name"]}
        return {
            "auth.test": {"team": "Home", "team_id": TEAM, "user": "hermes", "user_id": BOT, "bot_id": "B00000001"},
            "users.info": {"user": {"id": fields.get("user"), "name": "someone", "profile": {}}},
            "users.conversations": {"channels": [{"id": HOME, "name": "home"}, {"id": CHANNEL, "name": "general"}]},
            "conversations.info": {"channel": {"id": channel, "name": "general"}},
            "conversations.replies": {"messages": []},
        }.get(method, {})

    async def _socket(self, request):
        if request.query.get("ticket") not in self._tickets:
            raise web.HTTPUnauthorized
        self._tickets.remove(request.query["ticket"])
        await (socket := web.WebSocketResponse()).prepare(request)
        self.sockets.append(entry := (socket, request))
        self.opened += 1
        try:
            await socket.send_json({"type": "hello", "num_connections": len(self.sockets)})
            async for message in socket:
                self.acknowledged.add(json.loads(message.data)["envelope_id"])
        finally:
            self.sockets.remove(entry)
        return socket

    async def _respond(self, request):
        self.responses[request.match_info["key"]].append((await request.json())["text"])
        return web.Response(text="ok")
