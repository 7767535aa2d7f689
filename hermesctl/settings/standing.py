"""All that one agent's settings come to, for its roles."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ansible.utils.vars import merge_hash

from hermesctl.settings import access, agent, fabric, jobs, platforms, teams, toolsets


@dataclass(frozen=True)
class Agent:
    host: str
    values: Mapping[str, Any]

    def check(self) -> None:
        for part in platforms, teams, fabric:
            part.check(self.values)
        jobs.zone(self.values)
        jobs.declared(self.values)

    @property
    def secrets(self) -> list[str]:
        """The names that the operator gives values."""
        return list(dict.fromkeys([*self.values[agent.SECRETS], *platforms.secrets(self.values)]))

    @property
    def programs(self) -> dict[str, str]:
        """By the name that roles use, the releases that its settings call for."""
        chosen = {"hermes": "hermes-chat" if platforms.chats(self.values) else "hermes"}
        names = ["hindsight", "postgres", "memory-embedder"] * self.values["memory_hindsight"]
        return chosen | {name: name for name in names + ["fabric"] * self.values["fabric_enabled"]}

    def for_roles(self, brain: Mapping[str, Any], urls: Mapping[str, Any], address: str) -> dict[str, Any]:
        values, lean = self.values, toolsets.is_lean(self.values, brain["starter"])
        servers = agent.mcp_servers(values, urls, brain["timeouts"]["client"])
        paths = access.env_paths(self.secrets, self.host)
        config = {
            "mcp_servers": servers,
            "timezone": jobs.zone(values),
            "platform_toolsets": toolsets.by_platform(values, toolsets.lean(servers) if lean else ["hermes-cli"]),
        }
        for part in platforms, teams:
            config = merge_hash(config, part.config(values))
        return {
            "lean": lean,
            "config": config,
            "environment": platforms.environment(values, address),
            "env_paths": paths,
            "platform_checks": platforms.checks(values, paths),
            "admins": {name: fields["admins"] for name, fields in platforms.chats(values).items()},
            "home_channel": platforms.home(values),
            "jobs": jobs.declared(values),
            "homes": teams.homes(values),
            **teams.files(values),
            "fabric": fabric.config(values, brain, urls["router"], servers, lean),
        }
