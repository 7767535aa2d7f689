"""The host itself: its disks, and the units that have no check of their own."""

import shutil
from pathlib import Path

from hermes_sidecars import systemd
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import read_json
from hermes_sidecars.health import checks
from hermes_sidecars.programs import run

LEDGERS = Path("/var/lib/hermes-homelab/managed")
LOW_SHARE, LOW_BYTES = 0.1, 2e9


def managed(kind: str) -> list[str]:
    """The `files` or `units` of every role."""
    return [name for file in LEDGERS.glob("[!.]*.json") for name in read_json(file)[kind]]


def is_low(folder: Path) -> bool:
    usage = shutil.disk_usage(folder)
    return usage.free < min(usage.total * LOW_SHARE, LOW_BYTES)


def is_networked(folder: Path) -> bool:
    return run("stat", "--file-system", "--format=%T", folder).strip() in ("nfs", "cifs", "smb", "smb2", "ceph", "v9fs")


def disks(folders: list[str]) -> str:
    free = {folder: shutil.disk_usage(folder).free / 1e9 for folder in map(Path, folders) if folder.exists()}
    for folder in filter(is_low, free):
        raise Problem(f"{folder} has only {free[folder]:.2f} GB free. Make room, or grow its disk")
    return f"at least {min(free.values()):.1f} GB free"


def stopped_units() -> list[str]:
    unchecked = set(managed("units")) - {check.unit for check in checks.declared()}
    return [unit.name for unit in systemd.show_all(sorted(unchecked)) if unit.stopped]


def units() -> str:
    if stopped := stopped_units():
        raise Problem(f"{', '.join(stopped)} stopped. Run: hermesctl up")
    return "every timer and socket is in place"
