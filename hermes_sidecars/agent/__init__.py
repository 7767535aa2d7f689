"""Around Hermes: its launcher, its gateway's restarts, its volume and its upgrades."""

from pathlib import Path

VOLUME = Path("/var/lib/hermes")
HOME = VOLUME / "home"
RELEASE = VOLUME / "release.json"
"""The Hermes that may open the home: {version, commit, name, python, proved}. It moves with the data."""
CONFIG = Path("/etc/hermes-homelab/volume.json")
"""{postgres: its folder or null, sessions_mb}"""
TURNS = Path("/etc/hermes-homelab/turns.lock")
"""Shared by each `hermes` command that a person runs."""
CACHES = "(cache|(audio|document|image)_cache)"
"""In a home: the folders whose content Hermes can do without."""
