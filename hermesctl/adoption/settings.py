"""From Hermes's own config.yaml and .env to a site's settings and secrets. What the site already says, stands."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ansible.utils.vars import merge_hash

from hermes_sidecars.vault import dotenv
from hermesctl.settings import agent, jobs, platforms, reach, schema, teams
from hermesctl.settings.mistakes import Key, Mistake, spell
from hermesctl.settings.standing import Agent

_REPLACED = {
    r"model|providers|custom_providers|fallback_\w+|auxiliary|delegation\.(model|provider|base_url|api_key)": (
        "the agent uses the site's brain. To use that server, add it to brain_models"
    ),
    r"terminal\.(?!timeout$)\w+": "commands now run as hermes-shell, in its workspace, with no network",
    r"agent\.(api_max_retries|\w*timeout\w*)": "brain_timeout sets it",
    r"memory\.provider": "the site runs its own Hindsight, which starts empty",
    r"(platform_)?toolsets": "hermes_agent_toolset sets them",
    r"browser|tts|image_gen|computer_use|plugins|hooks|quick_commands": "it would run as the gateway",
    r"security|lsp|model_catalog|gateway|platforms|unauthorized_dm_behavior|\w+\.\w*allow\w*_from": (
        "the site sets it, to keep the agent contained"
    ),
}


class Conversion:
    def __init__(self, host: str, values: Mapping[str, Any], environment: Mapping[str, str], notes: list[str]) -> None:
        self._host, self._values, self._environment, self._notes = host, values, dict(environment), notes
        self.settings: dict[str, Any] = {}
        self.secrets: dict[str, str] = {}

    def convert(self, config: Mapping[str, Any], defaults: Mapping[str, Any], profiles: Mapping[str, Any]) -> None:
        for name in platforms.PLATFORMS:
            self._platform(name)
        self._take_secrets()
        for name, server in (config.get("mcp_servers") or {}).items():
            self._server(name, server)
        for name, description in profiles.items():
            self._offer(f"profiles/{name}", {teams.PROFILES: {name: {"description": description}}})
        if config.get("timezone"):
            self._offer("timezone", {jobs.ZONE: config["timezone"]})
        chosen = {
            k: v for k, v in config.items() if k not in ("mcp_servers", "timezone", "_config_version", "onboarding")
        }
        for key, value in _differences(chosen, defaults, ()):
            why = next((why for start, why in _REPLACED.items() if re.match(rf"({start})(\.|$)", spell(key))), None)
            if not why:
                for part in reversed(key):
                    value = {part: value}
                self._offer(spell(key), {agent.CONFIG: self._without_secrets(value, ())})
            elif (note := f"{key[0] if key[0] not in ('agent', 'memory') else spell(key)}: {why}") not in self._notes:
                self._notes.append(note)

    @property
    def whole(self) -> dict[str, Any]:
        """The settings as they will be."""
        return schema.conform({**self._values, **self.settings}, schema.options(), {})

    def _platform(self, name: str) -> None:
        platform, prefix = platforms.PLATFORMS[name], name.upper()
        if not self._environment.keys() >= set(platform.secrets):
            return
        users = self._environment.pop(f"{prefix}_ALLOWED_USERS", "").replace(",", " ").split()
        fields = {"users": users, "home": self._environment.pop(f"{prefix}_{platform.home}", None)}
        fields |= {"url": self._environment.pop(platform.url, None)}
        self._offer(name, {platforms.KEY: {name: {key: value for key, value in fields.items() if value}}})

    def _take_secrets(self) -> None:
        for name, value in self._environment.items():
            if why := dotenv.refusal_of_name(name) or dotenv.refusal_of_value(name, value):
                self._notes.append(f"{name} in .env: it {why.partition('. ')[0]}")
            else:
                self.secrets[name] = value

    def _server(self, name: str, server: Any) -> None:
        if name in agent.OUR_SERVERS or not isinstance(server, dict):
            return self._notes.append(f"the MCP server {name}: the site has its own, or it isn't a mapping")
        if "command" in server or re.search(r"//(localhost|127\.)", str(server.get("url"))):
            self._notes.append(
                f"the MCP server {name} comes disabled: it was on the old machine. Install it, or fix its URL"
            )
            server = server | {"enabled": False}
        return self._offer(f"the MCP server {name}", {agent.SERVERS: self._without_secrets({name: server}, ())})

    def _without_secrets(self, value: Any, key: Key) -> Any:
        """The settings go into git. So whatever may be a secret goes into Vault, and its name takes its place."""
        if isinstance(value, dict):
            return {name: self._without_secrets(child, (*key, name)) for name, child in value.items()}
        if isinstance(value, list):
            options = ["", *(str(item).partition("=")[0] if str(item).startswith("-") else "" for item in value)]
            labels = [
                own if "=" in str(item) else last for item, last, own in zip(value, options, options[1:], strict=False)
            ]
            return [self._without_secrets(item, (*key, n, labels[n])) for n, item in enumerate(value)]
        if not isinstance(value, str) or not value or "${" in value:
            return value
        for name, secret in self.secrets.items():
            value = value.replace(secret, f"${{{name}}}") if len(secret) >= 8 and agent.looks_secret(name) else value
        hidden = agent.looks_secret(str(key[-1])) or {"headers", "env"} & set(key)
        parts = re.fullmatch(
            r"(?s)(Bearer |-[\w-]+=|)(.+)" if hidden else r"(\w+://(?=[^/]*@)|\w+://[^?]*\?)(.+)", value
        )
        if not parts or "${" in value:
            return value
        name = re.sub(r"[^A-Z0-9]+", "_", f"ADOPTED {' '.join(map(str, key))}".upper()).strip("_")
        self.secrets[name] = parts[2]
        return f"{parts[1]}${{{name}}}"

    def _offer(self, what: str, change: dict[str, Any]) -> None:
        """Taken only if `check` would pass with it."""
        before, own = self.settings, {**self._values, **self.settings}
        change = merge_hash(change, {name: _given(own[name]) for name in change if own[name]})
        used = [name for name in re.findall(r"\$\{(\w+)}", str(change)) if name in self.secrets]
        change[agent.SECRETS] = list(dict.fromkeys([*own[agent.SECRETS], *(n for n in used if n not in reach.STRONG)]))
        self.settings = before | {name: value for name, value in change.items() if value != _given(own[name])}
        try:
            agent.check(whole := self.whole)
            Agent(self._host, whole).check()
        except Mistake as mistake:
            self._notes.append(f"{what}: {str(mistake).partition('. ')[0].rstrip('.')}")
            self.settings = before


def _given(value: Any) -> Any:
    """Without the empty fields that reading the settings has filled in."""
    return {k: _given(v) for k, v in value.items() if v is not None} if isinstance(value, dict) else value


def _differences(config: Mapping[str, Any], defaults: Any, key: Key) -> Iterator[tuple[Key, Any]]:
    """Hermes writes out all its defaults, and only the rest was anyone's choice."""
    for name, value in config.items():
        default = defaults.get(name) if isinstance(defaults, dict) else None
        if isinstance(value, dict):
            yield from _differences(value, default, (*key, name))
        elif value != default and (value not in (None, "", []) or default):
            yield (*key, name), value
