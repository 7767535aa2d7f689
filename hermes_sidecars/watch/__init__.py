"""Each host's watchdog runs its checks, cures what it can, and reports to the ops host, which alerts."""

from pathlib import Path

CONFIG = Path("/etc/hermes-homelab/watch.json")
"""{site, host, ops: [address, port], patience, deputy: whether this host tells of a quiet ops host, parts}"""
CHANGING = Path("/run/hermes-homelab-managed.lock")
"""Held by a play, an upgrade or a restore, which stop units on purpose."""
WEBHOOK = "alerts/ALERT_WEBHOOK"
REPORT_SECONDS = 5
QUIET_SECONDS = 30
