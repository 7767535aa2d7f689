"""Where secrets stand in Vault, and which host may read which.

agents/HOST/NAME        the secrets set for an agent
brain/NAME              API keys of model servers that exist already
ops/NAME                what only the ops host may read
shared/…                what every agent gets: Splunk's token, and under ai/ the keys of AI services
tokens/SERVICE/CLIENT   a client's token for one of our services, made on Vault's host
"""

from collections.abc import Mapping, Sequence
from typing import Any

from hermes_sidecars import splunk
from hermes_sidecars.router.config import ADMIN, BACKGROUND, BROKER, OPERATOR

SERVICES = {"router": "routers", "fieldkit": "gpu_hosts"}
HEALTH = ADMIN
"""The client as which a service's own host calls it."""
BRAIN_FOLDER = "brain"
CONTEXT7_KEY = "shared/ai/CONTEXT7_API_KEY"
MODELS_TOKEN = "tokens/models/router"


def agent_folder(host: str) -> str:
    return f"agents/{host}"


def ops_host(groups: Mapping[str, Sequence[str]]) -> str:
    """It does what must happen away from the agent."""
    return next(host for group in ("ops", "vault_servers", "routers") for host in groups[group])


def vault_access(groups: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    readers: dict[str, set[str]] = {host: set() for host in groups["all"]}
    for agent in groups["agents"]:
        readers[agent] |= {f"{agent_folder(agent)}/*", "shared/*", *_agent_tokens(agent).values()}
        readers[agent] |= {f"tokens/router/{agent}{part}" for part in (BROKER, OPERATOR, BACKGROUND, ".fabric")}
    for host in groups["gpu_hosts"]:
        readers[host].add(f"tokens/router/{host}.fieldkit")
    for service, group in SERVICES.items():
        for host in groups[group]:
            readers[host] |= {f"tokens/{service}/*", MODELS_TOKEN}
    for router in groups["routers"]:
        readers[router].add(f"{BRAIN_FOLDER}/*")
    readers[ops_host(groups)].add("ops/*")
    tokens = {path for paths in readers.values() for path in paths if not path.endswith("*")}
    tokens |= {f"tokens/{service}/{HEALTH}" for service in SERVICES}
    return {
        "readers": {host: sorted(paths) for host, paths in readers.items()},
        "tokens": sorted(tokens),
        "writers": {ops_host(groups): [splunk.TOKEN, splunk.RECORD]},
    }


def router_keys(names: Sequence[str]) -> dict[str, str]:
    """Each API key that the router sends, with its path."""
    return {name: f"{BRAIN_FOLDER}/{name}" for name in names} | {"llama": MODELS_TOKEN}


def env_paths(names: Sequence[str], host: str) -> dict[str, str]:
    """Each variable of an agent's `.env`, with its path."""
    return {name: f"{agent_folder(host)}/{name}" for name in names} | _agent_tokens(host)


def _agent_tokens(host: str) -> dict[str, str]:
    tokens = {f"{service.upper()}_TOKEN": f"tokens/{service}/{host}" for service in (*SERVICES, "broker")}
    return tokens | {"HINDSIGHT_API_KEY": f"tokens/memory/{host}"}
