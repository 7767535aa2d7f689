"""The site's jobs among the agent's own. A job of the site's is known by its `origin`, which it has from birth."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

DECLARED = Path("/etc/hermes-homelab/jobs.json")
"""By name, the arguments of Hermes's `create_job`."""
STORE = Path("/var/lib/hermes/home/cron/jobs.json")
Job = dict[str, Any]


def stored() -> list[Job]:
    return list(json.loads(STORE.read_bytes())["jobs"]) if STORE.exists() else []


def differences(declared: dict[str, Job], jobs: list[Job]) -> Iterator[tuple[str, str | None, Job | None]]:
    """Each is a name, the id of the job that has it, if any, and the fields to set, or None to remove it."""
    waiting = dict(declared)
    for job in jobs:
        if isinstance(origin := job.get("origin"), dict) and "declared" in origin:
            wanted, found = waiting.pop(origin["declared"], None), {**job, "schedule": job["schedule"]["display"]}
            if wanted is None:
                yield origin["declared"], job["id"], None
            elif changed := {key: value for key, value in wanted.items() if found.get(key) != value}:
                # The origin holds the time zone, with which the next run moves.
                yield job["name"], job["id"], wanted if "origin" in changed else changed
    yield from ((name, None, wanted) for name, wanted in waiting.items())
