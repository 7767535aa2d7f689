"""Which Hermes wrote the data. An older one must never open it."""

import re
from pathlib import Path
from typing import Any

from hermes_sidecars.agent import HOME, RELEASE
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import read_json

UNRECORDED = "0.19.0"
"""The one Hermes that ran before homes had a record of theirs."""


def current() -> dict[str, Any] | None:
    if RELEASE.exists() or not (HOME / "state.db").exists():
        return read_json(RELEASE)  # type: ignore[no-any-return]
    python = read_json(Path("/etc/hermes-homelab/hermes.json"), {}).get("python", "/nonexistent")
    return {"version": UNRECORDED, "commit": "", "name": "", "python": python, "proved": True}


def label(release: dict[str, Any]) -> str:
    return f"{release['version']} {release['commit'][:8]}".strip()


def refuse_older(wanted: str, wrote: str, what: str) -> None:
    if _numbers(wanted) < _numbers(wrote):
        raise Problem(
            f"Hermes {wrote} wrote {what}, and {wanted} is older, so it must not open that. "
            f"Set hermes_agent_version to {wrote} or later."
        )


def _numbers(version: str) -> list[int]:
    return [*map(int, re.findall(r"\d+", re.split(r"[^\d.]", version)[0])), 0, 0][:3]
