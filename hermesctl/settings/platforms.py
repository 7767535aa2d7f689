"""The chat platforms, and Hermes's API server. Each is one setting, which brings its secrets and its allowlist."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hermesctl.paths import SHARE
from hermesctl.settings.mistakes import Mistake, show, suggest

KEY = "hermes_agent_platforms"
API = "api_server"
MANIFEST = SHARE / "files/slack-manifest.json"
USERS_COMMANDS = ["new", "stop", "retry", "undo", "compress", "approve", "deny", "usage"]
"""They touch only the asker's own conversation. Every other command is an admin's."""


@dataclass(frozen=True)
class Platform:
    secrets: tuple[str, ...]
    user: tuple[str, str] = r"[^\s,*]+", "one user's id"
    """A pattern, and its description."""
    channel: tuple[str, str] = r"[^\s,]+", "a channel's id"
    home: str = "HOME_CHANNEL"
    hosts: tuple[str, ...] = ()
    """Where it connects, on port 443."""
    url: str = ""
    """For a server of the user's choosing, the variable that holds its address."""


_NUMBER = r"-?\d+", "a numeric id, not a name"
PLATFORMS = {
    "slack": Platform(
        ("SLACK_BOT_TOKEN", "SLACK_APP_TOKEN"),
        (r"[UW][A-Z0-9]{2,}", "a member ID like U012ABCDEF: open the profile, and choose Copy member ID"),
        (r"[CGD][A-Z0-9]{2,}", "a channel ID like C012ABCDEF, from the foot of the channel's details"),
        hosts=(".slack.com",),
    ),
    "telegram": Platform(("TELEGRAM_BOT_TOKEN",), _NUMBER, _NUMBER, hosts=("api.telegram.org",)),
    "discord": Platform(
        ("DISCORD_BOT_TOKEN",), _NUMBER, _NUMBER, hosts=(".discord.com", ".discord.gg", ".discordapp.com")
    ),
    "matrix": Platform(
        ("MATRIX_ACCESS_TOKEN",),
        (r"@[^\s,]+:[^\s,]+", "like @me:example.org"),
        home="HOME_ROOM",
        url="MATRIX_HOMESERVER",
    ),
    "mattermost": Platform(("MATTERMOST_TOKEN",), url="MATTERMOST_URL"),
    "signal": Platform(("SIGNAL_ACCOUNT",), url="SIGNAL_HTTP_URL"),
    "wecom": Platform(("WECOM_BOT_ID", "WECOM_SECRET"), hosts=(".weixin.qq.com",)),
    API: Platform(("API_SERVER_KEY",)),
}


def check(values: Mapping[str, Any]) -> None:
    for name, fields in values[KEY].items():
        if name not in PLATFORMS:
            raise Mistake((KEY, name), f"is not a platform that we set up. {suggest(name, PLATFORMS)}")
        if name == API:
            for field in filter(fields.get, fields):
                raise Mistake((KEY, name, field), "means nothing here: whoever has API_SERVER_KEY may ask. Remove it.")
        elif not fields["users"] and not fields["admins"]:
            raise Mistake((KEY, name), "allows nobody. List the ids of its users or admins.")
        if bool(re.match("https?://", fields["url"] or "")) != bool(PLATFORMS[name].url):
            raise Mistake(
                (KEY, name), "needs a url, like https://chat.lan." if PLATFORMS[name].url else "takes no url."
            )
        pattern, description = PLATFORMS[name].user
        for field in "users", "admins":
            for index, user in enumerate(fields[field]):
                if not re.fullmatch(pattern, user):
                    raise Mistake((KEY, name, field, index), f"is {show(user)}, and must be {description}.")
        pattern, description = PLATFORMS[name].channel
        if fields["home"] and not re.fullmatch(pattern, fields["home"]):
            raise Mistake((KEY, name, "home"), f"is {show(fields['home'])}, and must be {description}.")


def chats(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: fields for name, fields in values[KEY].items() if name != API}


def secrets(values: Mapping[str, Any]) -> list[str]:
    return [secret for name in values[KEY] for secret in PLATFORMS[name].secrets]


def home(values: Mapping[str, Any]) -> str | None:
    return next((f"{name}:{fields['home']}" for name, fields in chats(values).items() if fields["home"]), None)


def environment(values: Mapping[str, Any], address: str) -> dict[str, Any]:
    variables = {}
    for name, fields in chats(values).items():
        variables[f"{name.upper()}_ALLOWED_USERS"] = ",".join(dict.fromkeys(fields["users"] + fields["admins"]))
        variables |= {f"{name.upper()}_{PLATFORMS[name].home}": fields["home"]} if fields["home"] else {}
        variables |= {PLATFORMS[name].url: fields["url"]} if fields["url"] else {}
    if API in values[KEY]:  # Its key switches it on.
        variables |= {"API_SERVER_HOST": address, "API_SERVER_PORT": values["host_ports"]["api"]}
    return variables


def config(values: Mapping[str, Any]) -> dict[str, Any]:
    """With no admin listed, Hermes would make everyone one. It keeps a list for direct messages and one for groups."""
    return {"unauthorized_dm_behavior": "ignore"} | {
        name: {
            **dict.fromkeys(["allow_admin_from", "group_allow_admin_from"], fields["admins"] or ["no one"]),
            "group_user_allowed_commands": USERS_COMMANDS,
        }
        for name, fields in chats(values).items()
    }


def checks(values: Mapping[str, Any], paths: Mapping[str, str]) -> list[dict[str, Any]]:
    scopes = json.loads(MANIFEST.read_bytes())["oauth_config"]["scopes"]["bot"]
    return [
        {"name": name, "probe": "platform", "platform": name, "outside": True, "scopes": scopes * (name == "slack")}
        | {"every": 30, "cure": "restart_gateway"}
        | {"secrets": {secret: paths[secret] for secret in PLATFORMS[name].secrets}}
        for name in values[KEY]
    ]
