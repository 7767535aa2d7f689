"""The site's jobs among the agent's own. A job of the site's is known by its `origin`, which it has from birth.

`hermes --jobs` runs this file in Hermes's own environment, so it imports nothing of ours.
"""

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


def apply() -> None:
    from cron import jobs

    for _, number, fields in differences(json.loads(DECLARED.read_bytes()), jobs.load_jobs()):
        if not fields:
            jobs.remove_job(number)
        elif number:
            jobs.update_job(number, fields | ({"skill": None} if "skills" in fields else {}))
        else:
            jobs.create_job(**fields)


if __name__ == "__main__":
    apply()
