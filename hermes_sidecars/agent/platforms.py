"""Is a chat platform really connected? No check opens a socket of its own: Slack would send events down it."""

import time
from pathlib import Path

from hermes_sidecars import slack
from hermes_sidecars.agent import gateway
from hermes_sidecars.errors import Problem
from hermes_sidecars.health.checks import Blameless
from hermes_sidecars.vault import delivered

SOCKET_SEEN = Path("/run/hermes-gateway/slack-connected")
"""Touched by our plugin for as long as it is."""


def probe(platform: str, secrets: dict[str, str], scopes: list[str]) -> str:
    values = delivered.values()
    if unset := [name for name, path in secrets.items() if path not in values]:
        return f"off, until {' and '.join(f'`secret set {name}`' for name in unset)}"
    if platform == "slack":
        return _slack(values[secrets["SLACK_BOT_TOKEN"]], scopes)
    found = gateway.state().get("platforms", {}).get(platform, {})
    if found.get("state") != "connected":
        raise Problem(delivered.mask(f"it is {found.get('state', 'not started')}. {found.get('error_message') or ''}"))
    return "connected"


def _slack(token: str, scopes: list[str]) -> str:
    try:
        reply = slack.call(token, "auth_test", 5)
    except Problem as problem:
        raise Blameless(f"trying SLACK_BOT_TOKEN: {problem}") from None
    granted = next((value for name, value in reply.headers.items() if name.lower() == "x-oauth-scopes"), "")
    if lacking := set(scopes) - set(granted.replace(",", " ").split()):
        raise Blameless(f"the app lacks {', '.join(sorted(lacking))}. Update its manifest, and reinstall it")
    if not SOCKET_SEEN.exists() or time.time() - SOCKET_SEEN.stat().st_mtime > 10:
        raise Problem("the socket is not connected. Is SLACK_APP_TOKEN right, with connections:write?")
    return f"connected to {reply['team']} as {reply['user']}"
