"""What happens away from the agent: the ops host hears every watchdog, sends the alerts, and keeps the backups."""

from pathlib import Path

CONFIG = Path("/etc/hermes-homelab/ops.json")
"""{site, address, port, metrics_port, patience, parts: {host: [part]}, backups: {…}}"""
METRICS_TOKEN = "tokens/metrics/prometheus"


def token_path(host: str) -> str:
    return f"tokens/ops/{host}"
