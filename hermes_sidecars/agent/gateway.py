"""The running gateway: is it well, and does it have the newest secrets?"""

import time
from pathlib import Path
from typing import Any

from hermes_sidecars import systemd
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import read_json
from hermes_sidecars.programs import run

UNIT = "hermes-gateway.service"
HOME = Path("/var/lib/hermes/home")
STARTED = Path("/run/hermes-gateway/started")
"""Touched by the unit just before the gateway reads `.env`."""
WAIT_FOR_IDLE = 600
TICK_LIMIT = 300


def state() -> dict[str, Any]:
    """systemd calls the gateway ready long before it is. Its own file has the truth."""
    found: dict[str, Any] = read_json(HOME / "gateway_state.json", {})
    return found if found.get("pid") == systemd.show(UNIT).pid else {"gateway_state": "starting"}


def probe() -> str:
    found = state()
    if found["gateway_state"] == "draining":
        return "finishing its turns before a restart"
    if found["gateway_state"] != "running":
        raise Problem(f"the gateway is {found['gateway_state']}")
    ticks = [file.stat().st_mtime for file in (HOME / "cron/ticker_heartbeat", STARTED) if file.exists()]
    if (silence := time.time() - max(ticks)) > TICK_LIMIT:
        raise Problem(f"its scheduler hasn't ticked for {silence:.0f} s")
    return f"running, with {found.get('active_agents', 0)} turns under way"


def client_timeout() -> float:
    """Read from the running process. Its configuration may only shorten this, or `check` refuses it."""
    if not (pid := systemd.show(UNIT).pid):
        raise Problem("the gateway isn't running")
    environment = dict(entry.partition("=")[::2] for entry in Path(f"/proc/{pid}/environ").read_text().split("\0"))
    return float(environment["HERMES_STREAM_READ_TIMEOUT"])


def refresh() -> bool:
    """Restart the gateway if `.env` is newer than it is. It finishes its turns first.

    While it does, it takes no new ones, so an idle moment is worth waiting for.
    """
    found = state()
    written = (HOME / ".env").stat().st_mtime
    if found["gateway_state"] != "running" or written <= STARTED.stat().st_mtime:
        return False
    if found.get("active_agents") and time.time() - written < WAIT_FOR_IDLE:
        return False
    restart()
    return True


def restart() -> None:
    run("systemctl", "reset-failed", UNIT)  # A restart that we ask for is no step towards the start limit.
    run("systemctl", "reload", "--no-block", UNIT)
