"""The root helper: one request from the gateway's socket, one of a few fixed verbs, one reply."""

import json
import re
import sys
from collections.abc import Callable
from typing import Any

from hermes_sidecars.agent import gateway, jobs
from hermes_sidecars.backups import client
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import read_json
from hermes_sidecars.health.checks import run_checks
from hermes_sidecars.operations import CONFIG, home
from hermes_sidecars.ops import link
from hermes_sidecars.programs import run
from hermes_sidecars.router import remote
from hermes_sidecars.vault import delivered

MAX_REQUEST_CHARACTERS = 4096
_ERROR = re.compile(r"\b(ERROR|CRITICAL|FATAL|error:|Failed with result)")


def serve() -> None:
    request = json.loads(sys.stdin.readline(MAX_REQUEST_CHARACTERS))
    platform, user, verb, words = (str(request[key]) for key in ("platform", "user", "verb", "words"))
    allowed = user in read_json(CONFIG)["admins"].get(platform, [])
    record = {"platform": platform, "user": user, "verb": verb, "words": words, "allowed": allowed}
    print(json.dumps(record), file=sys.stderr, flush=True)
    try:
        if not allowed or verb not in VERBS:
            raise Problem("Only an admin of this agent may do that")
        reply = VERBS[verb](words.strip())
    except (Problem, OSError, ValueError) as problem:
        reply = f"{problem}."
    print(home.inert(delivered.mask(reply)))


def status(_: str) -> str:
    results = [(result.ok, result.name, result.detail) for result in run_checks()]
    try:
        state = remote.call("/brain")
        results.append((bool(state["model"]) and not state["trouble"], "model", _describe(state)))
    except Problem as problem:
        results.append((False, "model", str(problem)))
    lines = [f"{'ok' if ok else 'FAIL'}  {name}: {detail}" for ok, name, detail in sorted(results)]
    return "\n".join(["Healthy." if all(ok for ok, *_ in results) else "Not healthy.", *lines])


def brain(words: str) -> str:
    match words.split():
        case [] | ["show"]:
            state = remote.call("/brain")
        case ["auto"]:
            state = remote.call("/brain/auto", {})
        case ["use", name] | [name]:
            state = remote.call("/brain/use", {"model": name})
        case _:
            raise Problem("Say: brain, brain use NAME, or brain auto")
    schedule = ", ".join("{at} {model}".format(**phase) for phase in state["schedule"])
    return f"{_describe(state)}\nModels: {', '.join(state['models'])}\nSchedule (UTC): {schedule}"


def _describe(state: dict[str, Any]) -> str:
    return f"{state['alias']} is {state['model'] or 'no model'} ({state['mode']}). {state['trouble'] or ''}".strip()


def list_jobs(_: str) -> str:
    lines = [
        f"{job['name']} ({job['schedule_display']}): last {job.get('last_status') or 'never run'}, "
        + (f"next {job['next_run_at']}" if job.get("enabled", True) else "paused")
        for job in jobs.stored()
    ]
    return "\n".join(lines) or "There are no jobs."


def errors(_: str) -> str:
    journal = run("journalctl", "-q", "--no-hostname", "--since=-24h", "--lines=5000", "-uhermes-*", "-uhindsight*")
    # Masked before it is cut, since half a secret would no longer be known.
    lines = delivered.mask("\n".join([line for line in journal.splitlines() if _ERROR.search(line)][-10:]))
    return "\n".join(line[:300] for line in lines.splitlines()) or "No errors in the last day."


def restart(_: str) -> str:
    gateway.restart()
    return "The gateway restarts once its running turns end."


def backup(_: str) -> str:
    client.back_up()
    link.ask("back-up-yours", link.LONG)
    return "Backed up, and proved by a restore."


VERBS: dict[str, Callable[[str], str]] = {
    "status": status,
    "brain": brain,
    "jobs": list_jobs,
    "errors": errors,
    "restart": restart,
    "backup": backup,
}
