"""The wiki's timers. Root holds the tokens; the wiki is read as the agent's shell, which can reach nothing else."""

import json
from typing import Any

from hermes_sidecars import http
from hermes_sidecars.agent import shell
from hermes_sidecars.errors import Problem
from hermes_sidecars.operations import home
from hermes_sidecars.vault import delivered
from hermes_sidecars.wiki import report

POSTED_FINDINGS = 20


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
    while wanted and (texts := as_shell("read", wanted)):
        http.request(url, secret, {"pages": texts}, 120)
        wanted = [name for name in wanted if name not in texts]
