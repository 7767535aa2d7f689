"""All that one agent's settings come to, for its roles."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ansible.utils.vars import merge_hash

from hermes_sidecars import splunk
from hermesctl.settings import access, agent, egress, fabric, jobs, platforms, reach, teams, toolsets
from hermesctl.settings.mistakes import Mistake
from hermesctl.store import hermes

VERSION = "hermes_agent_version"


@dataclass(frozen=True)
class Agent:
    host: str
    values: Mapping[str, Any]

    def check(self) -> None:
        for part in platforms, teams, fabric, reach:
            part.check(self.values)
        if self.values[VERSION] and not hermes.parse(self.values[VERSION]):
            raise Mistake((VERSION,), "must be a version like 0.19.1, or a git URL@REVISION with no password in it.")
        if self.values["hermes_agent_sessions_mb"] < 1:
            raise Mistake(("hermes_agent_sessions_mb",), "must be 1 or more. For no limit, give a large one.")
        egress.places(self.values)
        jobs.declared(self.values)

    @property
    def secrets(self) -> list[str]:
        """The names in the gateway's .env that the operator gives values."""
        values = self.values
        return list(dict.fromkeys([*values[agent.SECRETS], *platforms.secrets(values), *reach.search_secrets(values)]))

    @property
    def programs(self) -> dict[str, str]:
        """By the name that roles use, the releases that its settings call for."""
        chosen = {"hermes": "hermes-chat" if platforms.chats(self.values) else "hermes"}
        names = ["hindsight", "postgres", "memory-embedder"] * self.values["memory_hindsight"]
        names += [name for name in ("fabric", "codex") if self.values[f"{name}_enabled"]]
        return chosen | {name: name for name in names}

    def for_roles(self, brain: Mapping[str, Any], urls: Mapping[str, Any], address: str) -> dict[str, Any]:
        values, lean = self.values, toolsets.is_lean(self.values, brain["starter"])
        servers = agent.mcp_servers(
            reach.mcp_servers(values) | values[agent.SERVERS], urls, brain["timeouts"]["client"]
        )
        paths = access.env_paths(self.secrets, self.host)
        paths |= {"SPLUNK_MCP_TOKEN": splunk.TOKEN} if values["splunk_url"] else {}
        paths |= {"CONTEXT7_API_KEY": access.CONTEXT7_KEY} if values["context7_enabled"] else {}
        parties = egress.parties(values, urls)
        config = {
            "mcp_servers": servers,
            "timezone": jobs.zone(values),
            "platform_toolsets": toolsets.by_platform(values, toolsets.lean(servers) if lean else ["hermes-cli"]),
        }
        for part in platforms, teams, reach:
            config = merge_hash(config, part.config(values))
        return {
            "lean": lean,
            "config": config,
            "environment": {
                **platforms.environment(values, address),
                **reach.environment(values),
                **parties["gateway"]["environment"],
                **({"HERMES_PUBLISHES": "1"} if reach.uses_github(values) else {}),
            },
            "egress": parties,
            "broker": reach.for_broker(values),
            "broker_paths": paths | access.env_paths(reach.strong_secrets(values), self.host),
            "env_paths": paths,
            "platform_checks": platforms.checks(values, paths),
            "admins": {name: fields["admins"] for name, fields in platforms.chats(values).items()},
            "home_channel": platforms.home(values),
            "jobs": jobs.declared(values),
            "homes": teams.homes(values),
            **teams.files(values),
            "fabric": fabric.config(values, brain, urls["router"], servers, lean),
        }
