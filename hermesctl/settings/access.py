"""Where secrets stand in Vault, and which host may read which.

agents/HOST/NAME        the secrets set for an agent
tokens/SERVICE/CLIENT   a client's token for the router or fieldkit, made by Vault's host
"""

from collections.abc import Mapping, Sequence
from typing import Any

SERVICES = {"router": "routers", "fieldkit": "gpu_hosts"}
HEALTH = "health"
"""The client as which a service checks itself."""


def agent_folder(host: str) -> str:
    return f"agents/{host}"


def vault_access(groups: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    readers: dict[str, list[str]] = {host: [] for host in groups["all"]}
    for agent in groups["agents"]:
        readers[agent] += [f"{agent_folder(agent)}/*", *(f"tokens/{service}/{agent}" for service in SERVICES)]
    for service, group in SERVICES.items():
        for host in groups[group]:
            readers[host].append(f"tokens/{service}/*")
    tokens = [f"tokens/{service}/{client}" for service in SERVICES for client in [HEALTH, *groups["agents"]]]
    return {"readers": readers, "tokens": tokens}


def env_paths(names: Sequence[str], host: str) -> dict[str, str]:
    """Each variable of an agent's `.env`, with its path."""
    tokens = {f"{service.upper()}_TOKEN": f"tokens/{service}/{host}" for service in SERVICES}
    return {name: f"{agent_folder(host)}/{name}" for name in names} | tokens
