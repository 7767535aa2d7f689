"""Where things are."""

import os
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
IN_CHECKOUT = not (_PACKAGE / "share").is_dir()

SHARE = _PACKAGE.parent if IN_CHECKOUT else _PACKAGE / "share"
"""Roles, playbooks, plugins and pins."""
PINS = SHARE / "pins"
SOURCES = _PACKAGE.parent
"""The folder that holds our three Python packages."""

STORE = Path("/opt/hermes-homelab")
"""Programs, at the same path on the machine and, read-only, in its guests."""
MODELS = Path("/var/lib/hermes-homelab/models")
"""Models, likewise."""
SITES = Path("/var/lib/hermes-homelab/sites")
"""Local guests and their volumes."""
BACKUPS = Path("/var/lib/hermes-homelab/backups")
"""Local sites' repositories, by id. Beside each, ID.site has its site's folder. Nothing of ours removes them."""
DOWNLOADS = Path("/var/cache/hermes-homelab")
"""What the store is built from. Nothing that runs depends on it."""
PARCELS = DOWNLOADS / "parcels"
"""On a remote host: the downloads that were made for it."""

USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "hermes-homelab"
RESCUED = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "hermes-homelab/backups"
"""Likewise, those of Proxmox guests that have been deleted."""

COMMAND = os.environ.get("HERMESCTL_NAME", "hermesctl")
