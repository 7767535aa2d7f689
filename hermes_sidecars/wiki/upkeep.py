"""The wiki's timers. Root holds the tokens; the wiki is read as the agent's shell, which can reach nothing else."""

import json
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from hermes_sidecars import http
from hermes_sidecars.agent import shell
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import replace
from hermes_sidecars.operations import home
from hermes_sidecars.vault import delivered
from hermes_sidecars.wiki import report

POSTED_FINDINGS, NAMES_AT_ONCE = 20, 2000
FAILING = Path("/var/lib/hermes-homelab/wiki-failing")
"""A file for each job, from its first failure until it next works."""
PATIENCE = 3600


def as_shell(verb: str, stdin: object = None) -> Any:
    result = shell.ask(f"/usr/local/bin/hermes-wiki {verb} --json", json.dumps(stdin), 600)
    if result.returncode not in (0, report.FINDINGS):
        raise Problem(result.stderr.strip().removeprefix("error: "))
    return json.loads(result.stdout)


def nightly() -> None:
    result = as_shell("lint")
    print(text := report.describe(result, POSTED_FINDINGS))
    if result["findings"]:
        home.post(text)


def mirror(url: str, token: str) -> None:
    """fieldkit says which pages it lacks, and drops those that the manifest does."""
    manifest, secret = as_shell("manifest"), delivered.value(token)
    wanted = http.request(url, secret, {"manifest": manifest}, 120)["wanted"]
    for start in range(0, len(wanted), NAMES_AT_ONCE):
        names = wanted[start : start + NAMES_AT_ONCE]
        while names and (texts := as_shell("read", names)):
            http.request(url, secret, {"pages": texts}, 120)
            names = [name for name in names if name not in texts]


def run(job: str, *arguments: str) -> None:
    """fieldkit may be restarting, or not up yet. Only a failure that lasts is worth anyone's attention."""
    jobs: dict[str, Callable[..., None]] = {"nightly": nightly, "mirror": mirror}
    try:
        jobs[job](*arguments)
        (FAILING / job).unlink(missing_ok=True)
    except (Problem, ValueError) as problem:
        print(f"error: {problem}")
        if not (FAILING / job).exists():
            replace(FAILING / job, str(problem)[:300])


def probe(jobs: list[str]) -> str:
    for job in jobs:
        if (file := FAILING / job).exists() and time.time() - file.stat().st_mtime > PATIENCE:
            raise Problem(f"its {job} job keeps failing: {file.read_text()}. Run: systemctl start hermes-wiki-{job}")
    return f"no lasting failure of its {' or '.join(jobs)} job"
