"""The inventory's groups: each gives its hosts a job."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Group:
    job: str
    programs: tuple[str, ...]
    checked_roles: tuple[str, ...]
    memory: float
    """Bytes that its services take, models aside."""
    volume: str | None = None
    """Its data, which outlives the host."""


GROUPS = {
    "all": Group("", ("python", "sidecars"), ("secrets", "watchdog"), 80e6),
    "vault_servers": Group("Vault", ("vault",), ("vault",), 250e6, "/var/lib/vault"),
    "gpu_hosts": Group(
        "the models, fieldkit",
        ("llama", "llama-source", "converter", "fieldkit"),
        ("brain", "fieldkit"),
        100e6,
        "/var/lib/fieldkit",
    ),
    "routers": Group("the router", ("router",), ("router",), 50e6, "/var/lib/llm-router"),
    "agents": Group(
        "Hermes, its memory and its broker",
        ("hermes-python", "broker"),
        ("egress", "shell", "broker", "hermes_agent", "wiki"),
        470e6,
        "/var/lib/hermes",
    ),
    "ops": Group("backups, alerts, token renewal", (), (), 0),
}
PACKAGES = {
    "agents": {
        "/usr/sbin/nft": "nftables",
        "/usr/sbin/squid": "squid",
        "/usr/bin/pgrep": "procps",
        "/usr/share/zoneinfo/Etc/UTC": "tzdata",
    }
}
"""By group, the distribution's packages that it needs, by a file of each. Local guests have them in their image."""
HINDSIGHT_MEMORY = 600e6
OPS_GROUPS = "ops", "vault_servers", "routers"


def ops_host(groups: Mapping[str, Sequence[str]]) -> str:
    """It does what must happen away from the agent."""
    return next(host for group in OPS_GROUPS for host in groups[group])
