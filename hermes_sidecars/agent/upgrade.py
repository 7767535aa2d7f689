"""Move the agent to another Hermes, which is in the store already, or leave it exactly as it was."""

import json
import shutil
import tempfile
from pathlib import Path
from typing import Any

from hermes_sidecars import systemd
from hermes_sidecars.agent import HOME, RELEASE, gateway, launcher, turns, versions, volume
from hermes_sidecars.agent.versions import label
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import locked, write_json
from hermes_sidecars.health import checks
from hermes_sidecars.programs import attempt, run
from hermes_sidecars.vault import delivered

QUESTION = "Reply with the one word: ready"
START_SECONDS = 90


def prepare(wanted: dict[str, Any], dry: bool) -> dict[str, Any]:
    """Before the gateway's role: record a Hermes that there is no going back from, or no need to."""
    if not dry:
        with locked(volume.LOCK):
            volume.finish()
    if now := versions.current():
        versions.refuse_older(wanted["version"], now["version"], "this agent's data")
    if not now or not Path(now["python"]).exists():
        now = wanted | {"proved": wanted["pinned"]}
    elif all(now[key] == wanted[key] for key in ("version", "commit")) and now["name"] != wanted["name"]:
        now = wanted | {"proved": now["proved"]}  # The same Hermes, with or without the chat platforms' libraries.
    if not dry:
        write_json(RELEASE, now, 0o644)
    return {"due": now["python"] != wanted["python"] or not now["proved"]}


def upgrade(wanted: dict[str, Any]) -> None:
    old: dict[str, Any] = versions.current() or wanted
    new: dict[str, Any] = wanted | {"proved": True}
    try:
        _hold_to_contract(new["python"])
    except Problem as problem:
        raise Problem(f"Hermes {label(new)} fails a contract probe, and nothing was changed: {problem}") from None
    if old["python"] == new["python"]:
        return write_json(RELEASE, new, 0o644)
    volume.require_room(int(run("du", "--summarize", "--bytes", HOME).split()[0]))
    wanting = [check for check in checks.declared("hermes_agent") if checks.result_of(check, False).ok]
    with volume.stopped():
        shutil.rmtree(volume.STAGED, ignore_errors=True)
        volume.STAGED.mkdir(mode=0o700)
        try:
            run("cp", "--archive", "--reflink=auto", HOME, RELEASE, volume.STAGED)
            volume.arm(volume.STAGED)
            try:
                _switch(new, wanting)
            except (Problem, OSError) as problem:
                _go_back()
                raise Problem(
                    f"Hermes {label(new)} failed, so its code and data were rolled back to {label(old)}: {problem}"
                ) from None
        finally:
            shutil.rmtree(volume.STAGED, ignore_errors=True)
            systemd.order("start", gateway.UNIT)
    return None


def _switch(new: dict[str, Any], wanting: list[checks.Check]) -> None:
    """Until the turn has worked, the gateway is stopped: a rollback can take back nobody's conversation."""
    write_json(RELEASE, new, 0o644)
    turn = json.loads(_hermes(new["python"], "--turn", "--forgetful", stdin=QUESTION))
    if why := turns.failure(turn):
        raise Problem(f"a turn didn't complete ({why})")
    if not turn["session"] or not turn["session"]["messages"]:
        raise Problem("a turn wasn't stored")
    volume.INCOMING.rename(volume.STAGED)
    systemd.order("start", gateway.UNIT)
    for check in wanting:
        if not (result := checks.result_of(check, False, START_SECONDS)).ok:
            raise Problem(f"the check {check.name} fails ({result.detail})")


def _go_back() -> None:
    run("systemctl", "stop", gateway.UNIT)
    if volume.STAGED.exists():
        volume.arm(volume.STAGED)
    volume.finish()
    systemd.order("start", gateway.UNIT)
    checks.run_checks("hermes_agent", wait=START_SECONDS, own=True)


def _hold_to_contract(python: str) -> None:
    """In a home of its own, with the real configuration, while the old Hermes goes on working."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as home:
        run("cp", "--archive", *(HOME / name for name in ("config.yaml", ".env", "plugins", "hindsight")), home)
        run("install", "-d", "-ohermes", *(Path(home, name) for name in ("cron", "sessions", "logs", "memories")), home)
        _hermes(python, "--contract", home=Path(home), timeout=600)


def _hermes(python: str, *arguments: str, home: Path = HOME, **options: Any) -> str:
    result = attempt(*launcher.command(python, arguments), **launcher.rights(home), **options)
    if result.returncode:
        raise Problem(delivered.mask(" ".join(result.stderr.strip().splitlines()[-1:]))[:1000] or "it said nothing")
    return result.stdout
