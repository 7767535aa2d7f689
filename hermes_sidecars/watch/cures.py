"""What the watchdog may do about a failing check. Each returns what it did, if it did anything.

A unit that is starting or stopping is left alone, and a restart is one that lets running work finish.
"""

from collections.abc import Callable
from dataclasses import dataclass

from hermes_sidecars import systemd
from hermes_sidecars.agent import VOLUME, gateway
from hermes_sidecars.errors import Problem
from hermes_sidecars.health import host
from hermes_sidecars.health.checks import Check
from hermes_sidecars.programs import run
from hermes_sidecars.router import remote

PATIENCE = 45
"""Seconds that a running service may fail. A busy machine makes any of them slow."""
WARMUP = {"hindsight.service": 300}


@dataclass(frozen=True)
class Case:
    check: Check
    lasted: float
    attempts: int


def start(case: Case) -> str | None:
    if case.check.unit and systemd.show(case.check.unit).stopped:
        return _order("start", case.check.unit)
    return None


def restart(case: Case) -> str | None:
    return start(case) or (_order("restart", unit) if (unit := case.check.unit) and _is_overdue(unit, case) else None)


def reload(case: Case) -> str | None:
    """For a unit whose reload does no harm, and so needn't wait."""
    if case.check.unit and not case.attempts and systemd.show(case.check.unit).active == "active":
        return _order("reload", case.check.unit)
    return restart(case)


def units(_: Case) -> str | None:
    return _order("start", *stopped) if (stopped := host.stopped_units()) else None


def tidy(_: Case) -> str | None:
    return _order("start", "hermes-tidy.service") if VOLUME.exists() else None


def revive(_: Case) -> str | None:
    remote.call("/brain/revive", {})
    return "loaded the model again"


def restart_gateway(case: Case) -> str | None:
    # On a full disk it can't write its heartbeat, nor what it is doing.
    if (started := start(case)) or not _is_overdue(gateway.UNIT, case) or host.is_low(VOLUME):
        return started
    busy, frozen = gateway.is_busy(), gateway.is_frozen()
    if busy and (not frozen or is_generating()):
        return None
    if frozen:  # It would never hear a request to stop.
        run("systemctl", "kill", "--signal=KILL", gateway.UNIT)
        return "killed the frozen gateway"
    return _order("reload", gateway.UNIT)


def is_generating() -> bool:
    try:
        return bool(remote.call("/brain")["running"])
    except Problem:
        return False


def _is_overdue(name: str, case: Case) -> bool:
    unit = systemd.show(name)
    return unit.active == "active" and case.lasted > PATIENCE and unit.age > WARMUP.get(name, PATIENCE)


def _order(verb: str, *names: str) -> str:
    systemd.order(verb, *names)
    return f"ordered a {verb} of {', '.join(names)}"


CURES: dict[str, Callable[[Case], str | None]] = {
    cure.__name__: cure for cure in (start, restart, reload, units, tidy, revive, restart_gateway)
}
