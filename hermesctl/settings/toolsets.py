"""Which of Hermes's toolsets, and which MCP servers, each way in to the agent gets."""

from collections.abc import Collection, Mapping
from typing import Any

from hermesctl.settings import agent, platforms, reach
from hermesctl.settings.mistakes import Key, Mistake, show, suggest


def check(names: list[str] | None, values: Mapping[str, Any], key: Key) -> None:
    """Hermes passes over a name that it doesn't know."""
    known = [*agent.known_keys()["toolsets"], *agent.OUR_SERVERS, *values[agent.SERVERS], *reach.mcp_servers(values)]
    if names == []:
        raise Mistake(key, "is empty, which Hermes reads as all. Name a harmless one, like [todo].")
    for index, name in enumerate(names or []):
        if name not in known:
            raise Mistake((*key, index), f"is {show(name)}, which is no toolset or MCP server. {suggest(name, known)}")


def is_lean(values: Mapping[str, Any], starter: bool) -> bool:
    return bool({"lean": True, "full": False}.get(values["hermes_agent_toolset"], starter))


def lean(servers: Collection[str]) -> list[str]:
    return [name for name in servers if name != "broker"] or ["clarify"]


def by_platform(values: Mapping[str, Any], default: list[str]) -> dict[str, list[str]]:
    """A platform with no list would get Hermes's widest. Ours get the terminal's."""
    chosen = values[agent.CONFIG].get("platform_toolsets", {}).get("cli", default)
    return dict.fromkeys(["cli", "cron", *values[platforms.KEY]], chosen)
