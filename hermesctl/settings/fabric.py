"""NeMo Fabric's FabricConfig, from the settings that the gateway has."""

import re
from collections.abc import Mapping
from typing import Any

from hermes_sidecars.vault import dotenv
from hermesctl.settings import agent, timeouts, toolsets
from hermesctl.settings.mistakes import Mistake, show

ENVIRONMENT, ENABLED, BLOCKED = "fabric_environment", "fabric_toolsets", "fabric_blocked_toolsets"


def check(values: Mapping[str, Any]) -> None:
    toolsets.check(values[ENABLED], values, (ENABLED,))
    toolsets.check(values[BLOCKED] or None, values, (BLOCKED,))
    for name in set(values[ENABLED] or []) & (
        {"broker", *values[agent.SERVERS]} - _servers(values[agent.SERVERS]).keys()
    ):
        raise Mistake((ENABLED,), f"has {name}, which needs a secret or a right that Fabric doesn't get. Remove it.")
    if not 0 <= (temperature := values["fabric_temperature"] or 0) <= 2:
        raise Mistake(("fabric_temperature",), f"is {temperature}, and must be from 0 to 2.")
    for name, value in values[ENVIRONMENT].items():
        if why := dotenv.refusal_of_name(name) or (
            agent.looks_secret(name) and "is for a secret, and Fabric gets none"
        ):
            raise Mistake((ENVIRONMENT, name), f"{why}.")
        if not isinstance(value, str | int) or isinstance(value, bool):
            raise Mistake((ENVIRONMENT, name), f"is {show(value)}. Put it in quotes.")


def config(
    values: Mapping[str, Any], brain: Mapping[str, Any], url: str, servers: Mapping[str, Any], lean: bool
) -> dict[str, Any]:
    own = values[agent.CONFIG].get("agent", {})
    blocked = [*values[BLOCKED], *(own.get("disabled_toolsets") or [])]
    blocked += ["code_execution"] * ("terminal" in blocked)  # It runs commands too.
    usable = {name: server for name, server in _servers(servers).items() if name not in blocked}
    harness, instructions = values["fabric_harness"], values["fabric_instructions"] or own.get("system_prompt")
    model = {"provider": "custom", "model": brain["alias"], "base_url": url, "api_key_env": "ROUTER_TOKEN"}
    observed = {"atof": {"enabled": True, "sinks": [{"type": "file"}]}, "atif": {"enabled": True}}
    whole = {
        "metadata": {"name": "hermes-homelab"},
        "harness": {
            "adapter_id": "nvidia.fabric.hermes",
            "resolution": "preinstalled",
            "settings": {
                "max_tokens": min(harness["max_tokens"] or brain["max_tokens"], brain["max_tokens"]),
                "terminal_timeout": harness["terminal_timeout"],
                "save_trajectories": harness["save_trajectories"],
                "reasoning_config": {"effort": harness["reasoning_effort"]},
            },
        },
        "models": {"default": {**model, "temperature": values["fabric_temperature"]}},
        "instructions": {"system": {"content": instructions}} if instructions else None,
        # Fabric's limit is on a whole turn. Within it, each call has the chain's.
        "runtime": {
            "max_turns": own.get("max_turns", timeouts.MAX_TURNS),
            "timeout_seconds": brain["timeouts"]["drain"],
            "artifacts": "artifacts",
        },
        "environment": {
            "workspace": "workspace",
            "env": {name: str(value) for name, value in (brain["hermes_environment"] | values[ENVIRONMENT]).items()},
        },
        "skills": {"paths": ["/etc/hermes-homelab/skills"]},
        "mcp": {
            "servers": {
                name: {"transport": server.get("transport", "streamable-http"), "url": server["url"]}
                | {"custom_headers": server.get("headers", {})}
                for name, server in usable.items()
            }
        },
        "tools": {
            "enabled": values[ENABLED] or (toolsets.lean(usable) if lean else None),
            "blocked": sorted(set(blocked)),
        },
    }
    whole |= (
        {"telemetry": {"providers": {"relay": {}}}, "relay": {"observability": observed}}
        if values["fabric_telemetry"]
        else {}
    )
    return {"config": whole, "servers": usable}


def _servers(servers: Mapping[str, Any]) -> dict[str, Any]:
    """Those that need no secret but fieldkit's."""
    return {
        name: server
        for name, server in servers.items()
        if "url" in server and server.get("enabled", True) and not re.search(r"\$\{(?!FIELDKIT_TOKEN})", str(server))
    }
