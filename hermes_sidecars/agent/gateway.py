"""The running gateway: is it well, and does it have the newest secrets?"""

import time
from pathlib import Path
from typing import Any

from hermes_sidecars import systemd
from hermes_sidecars.agent import HOME
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import read_json
from hermes_sidecars.programs import attempt

UNIT = "hermes-gateway.service"
STARTED = Path("/run/hermes-gateway/started")
"""Touched by the unit just before the gateway reads `.env`."""
BUSY = Path("/run/hermes-gateway/busy")
"""There while it has a turn under way, by our plugin's doing."""
WAIT_FOR_IDLE = 600
TICK_LIMIT, BEAT_LIMIT = 300, 120
"""Its scheduler ticks every 60 s, and its event loop beats every 30."""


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
    if is_frozen():
        raise Problem("it is running, but frozen")
    if (silence := _silence("cron/ticker_last_success")) > TICK_LIMIT:
        raise Problem(f"its scheduler hasn't finished a tick for {silence:.0f} s")
    return f"running, and {'at work' if BUSY.exists() else 'idle'}"


def is_busy() -> bool:
    """A Kanban worker is a process of its own, which would end with the gateway."""
    return BUSY.exists() or not attempt("pgrep", "--uid=hermes", "--full", "work kanban task").returncode


def is_frozen() -> bool:
    return _silence("state/gateway.heartbeat") > BEAT_LIMIT


def await_idle() -> None:
    """A stop lets turns finish, but takes no new ones meanwhile. So an idle moment is worth waiting for."""
    deadline = time.monotonic() + WAIT_FOR_IDLE
    while is_busy() and time.monotonic() < deadline:
        time.sleep(0.5)


def client_timeout() -> float:
    """Read from the running process. Its configuration may only shorten this, or `check` refuses it."""
    if not (pid := state().get("pid")):
        raise Problem("the gateway isn't running")
    environment = dict(entry.partition("=")[::2] for entry in Path(f"/proc/{pid}/environ").read_text().split("\0"))
    return float(environment["HERMES_STREAM_READ_TIMEOUT"])


def refresh() -> bool:
    """Restart the gateway if `.env` is newer than it is. It finishes its turns first."""
    found = state()
    written = (HOME / ".env").stat().st_mtime
    if found["gateway_state"] != "running" or written <= STARTED.stat().st_mtime:
        return False
    if time.time() - written < WAIT_FOR_IDLE and is_busy():
        return False
    restart()
    return True


def restart() -> None:
    systemd.order("reload", UNIT)


def _silence(name: str) -> float:
    return time.time() - max((file.stat().st_mtime for file in (HOME / name, STARTED) if file.exists()), default=0)
