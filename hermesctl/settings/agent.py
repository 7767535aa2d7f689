"""What a site adds to Hermes's own configuration. Hermes ignores a misspelt key without a word, so we don't."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from hermes_sidecars.vault import dotenv
from hermesctl.paths import PINS
from hermesctl.settings.mistakes import Key, Mistake, show, spell, suggest

CONFIG, SERVERS, SECRETS = "hermes_agent_config", "hermes_agent_mcp_servers", "hermes_agent_secrets"
OUR_SERVERS = "fieldkit", "broker"
OURS = {
    "skills.external_dirs": "Use hermes_agent_skills.",
    "timezone": "Use hermes_agent_timezone.",
    "_config_version": "It follows the pinned Hermes.",
    "mcp_servers": f"Use {SERVERS}.",
    **dict.fromkeys(["model.default", "model.provider", "model.base_url", "model.api_key"], "Use brain_models."),
    **dict.fromkeys(
        [
            "terminal.backend",
            "terminal.ssh_host",
            "terminal.ssh_user",
            "terminal.ssh_port",
            "skills.inline_shell",
            "gateway.strict",
            "gateway.trust_recent_files",
        ],
        "The agent's shell must stay hermes-shell's, away from the secrets. Remove it.",
    ),
}
_TYPES: dict[str, tuple[Any, str]] = {
    "bool": (bool, "true or false"),
    "number": (int | float, "a number"),
    "list": (list, "a list"),
    "mapping": (dict, "a mapping"),
    "scalar": (str | int | float | list, "text"),
}
_SECRET_KEY = re.compile(r"(^|[_-])(api[_-]?key|token|password|secret|authorization|private[_-]key)$", re.IGNORECASE)


@cache
def known_keys() -> dict[str, Any]:
    """Hermes's keys, each with its type or its own keys. A contract test holds this to the pinned release."""
    return dict(json.loads((PINS / "hermes-keys.json").read_bytes()))


def mcp_servers(others: Mapping[str, Any], urls: Mapping[str, str | None], timeout: int) -> dict[str, Any]:
    """Those of ours that the site has, and the others. A tool may be waiting for a model, so each gets its timeout."""
    tools = {"resources": False, "prompts": False}
    ours = {
        name: {"url": urls[name], "headers": {"Authorization": f"Bearer ${{{name.upper()}_TOKEN}}"}, "tools": tools}
        for name in OUR_SERVERS
        if urls[name]
    }
    return {name: {"timeout": timeout, **server} for name, server in {**ours, **others}.items()}


def check(settings: Mapping[str, Any]) -> None:
    for index, name in enumerate(settings[SECRETS]):
        if why := dotenv.refusal_of_name(name):
            raise Mistake((SECRETS, index), f"is {show(name)}, which {why}.")
    unlisted = settings["hermes_agent_unlisted_keys"]
    _check_keys(settings[CONFIG], known_keys()["config"], (CONFIG,), unlisted)
    for name, server in settings[SERVERS].items():
        if name in OUR_SERVERS:
            raise Mistake((SERVERS, name), "is registered already. Choose another name.")
        _check_keys(server, known_keys()["mcp_server"], (SERVERS, name), unlisted)
        if ("url" in server) == ("command" in server):
            raise Mistake((SERVERS, name), "needs a url or a command, and not both.")
        if (server.get("tools") or {}).get("include") == []:
            raise Mistake(
                (SERVERS, name, "tools", "include"), "is empty, which Hermes reads as all. Set enabled: false."
            )
    for setting in CONFIG, SERVERS:
        for key, text in _texts(settings[setting], (setting,)):
            _check_secrets(key, text, [*settings[SECRETS], *dotenv.OUR_NAMES])


def looks_secret(name: str) -> bool:
    return bool(_SECRET_KEY.search(name))


def _check_keys(value: Any, known: Any, key: Key, unlisted: list[str]) -> None:
    if key[0] == CONFIG and spell(key[1:]) in OURS:
        raise Mistake(key, f"is set for you. {OURS[spell(key[1:])]}")
    kind, description = _TYPES.get("mapping" if isinstance(known, dict) else known, (object, ""))
    if not isinstance(value, kind) and (value is not None or kind is dict):
        raise Mistake(key, f"is {show(value)}, and Hermes wants {description}.")
    for name, child in value.items() if isinstance(known, dict) else ():
        if name in known:
            _check_keys(child, known[name], (*key, name), unlisted)
        elif (dotted := spell((*key[1:], name))) not in unlisted:
            escape = f"If you know that it does, add {dotted} to hermes_agent_unlisted_keys."
            raise Mistake((*key, name), f"is not a key that Hermes reads. {suggest(name, known)} {escape}")


def _check_secrets(key: Key, text: str, declared: list[str]) -> None:
    references = re.findall(r"\$\{([^}]+)\}", text)
    for name in references:
        if name not in declared:
            raise Mistake(key, f"uses ${{{name}}}, which Hermes would send as it stands. Add {name} to {SECRETS}.")
    if text and not references and looks_secret(str(key[-1])):
        raise Mistake(key, f"holds a secret in the clear. Write ${{NAME}} there, and add NAME to {SECRETS}.")


def _texts(value: Any, key: Key) -> Iterator[tuple[Key, str]]:
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, dict | list):
        for name, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _texts(child, (*key, name))
