"""Where secrets stand in Vault, and which host may read which.

agents/HOST/NAME        the secrets set for an agent
brain/NAME              API keys of model servers that exist already
ops/NAME                what only the ops host may read
alerts/ALERT_WEBHOOK    where alerts go
shared/…                what every agent gets: Splunk's token, and under ai/ the keys of AI services
tokens/SERVICE/CLIENT   a client's token for one of our services, made on Vault's host
"""

from collections.abc import Mapping, Sequence
from typing import Any

from hermes_sidecars import ops, splunk, watch
from hermes_sidecars.router.config import ADMIN, BACKGROUND, BROKER, OPERATOR
from hermesctl.groups import ops_host

SERVICES = {"router": "routers", "fieldkit": "gpu_hosts"}
HEALTH = ADMIN
"""The client as which a service's own host calls it."""
BRAIN_FOLDER = "brain"
CONTEXT7_KEY = "shared/ai/CONTEXT7_API_KEY"
MODELS_TOKEN = "tokens/models/router"


def agent_folder(host: str) -> str:
    return f"agents/{host}"


def deputy(groups: Mapping[str, Sequence[str]]) -> str | None:
    """It raises the alarm when the ops host goes quiet."""
    return next((host for host in [*groups["agents"], *groups["all"]] if host != ops_host(groups)), None)


def ops_paths(groups: Mapping[str, Sequence[str]]) -> list[str]:
    """With an agent's Slack token, it can tell of that agent's death."""
    slack = [f"{agent_folder(host)}/SLACK_BOT_TOKEN" for host in groups["agents"]]
    return [*map(ops.token_path, groups["all"]), ops.METRICS_TOKEN, watch.WEBHOOK, *slack]


def vault_access(groups: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    readers: dict[str, set[str]] = {host: {ops.token_path(host)} for host in groups["all"]}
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
    readers[ops_host(groups)] |= {"ops/*", *ops_paths(groups)}
    readers[deputy(groups) or ops_host(groups)].add(watch.WEBHOOK)
    tokens = {path for paths in readers.values() for path in paths if path.startswith("tokens/") and path[-1] != "*"}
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
