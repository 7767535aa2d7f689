"""Run the checks that the roles declared on this host."""

import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from hermes_sidecars import systemd
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import read_json, write_json
lazy from hermes_sidecars.health.probes import PROBES

DECLARED = Path("/etc/hermes-homelab/checks.d")
"""Per role, a list of Check's fields, each with its probe's arguments."""
LAST_RESULTS = Path("/var/lib/hermes-homelab/checks")


class Blameless(Problem):
    """The service itself is well, and restarting it wouldn't help."""


@dataclass(frozen=True)
class Check:
    role: str
    name: str
    probe: str
    arguments: Mapping[str, Any]
    unit: str | None = None
    live: bool = False
    """It occupies the model."""
    outside: bool = False
    """It can fail with nothing wrong in what we set up, and so must not undo a change."""
    drift: bool = False
    every: float = 10
    """Seconds between the watchdog's runs of it."""
    cure: str = "restart"
    """One of watch/cures.py."""

    @property
    def last(self) -> Path:
        return LAST_RESULTS / f"{self.name}.json"


@dataclass(frozen=True)
class Result:
    role: str
    name: str
    ok: bool
    detail: str
    unit: str | None
    drift: bool = False
    blameless: bool = False


def age(since: float) -> str:
    seconds = max(time.time() - since, 0)
    size, unit = next(
        (s, u) for s, u in ((86400, "d"), (3600, "h"), (60, "min"), (1, "s")) if seconds >= 2 * s or s == 1
    )
    return f"{seconds // size:.0f} {unit} ago"


def declared(role: str | None = None) -> list[Check]:
    found = []
    for file in sorted(DECLARED.glob(f"{role or '[!.]*'}.json")):
        for entry in read_json(file, []):
            fields = {key: entry.pop(key) for key in Check.__annotations__.keys() & entry.keys()}
            found.append(Check(file.stem, arguments=entry, **fields))
    return found


def run_checks(
    role: str | None = None, live: bool = False, wait: float = 0, own: bool = False, starting: float = 0
) -> list[Result]:
    """`wait` gives each that many seconds to come right; `starting`, until its unit has run for as many.

    `own` leaves out those that are `outside`.
    """

    def seconds(check: Check) -> float:
        unit = systemd.show(check.unit) if starting and check.unit else None
        return max(wait, starting - unit.age) if unit and not unit.stopped else wait

    checks = [check for check in declared(role) if not (own and check.outside)]
    with ThreadPoolExecutor(len(checks) or 1) as pool:
        return list(pool.map(lambda check: result_of(check, live, seconds(check)), checks))


def result_of(check: Check, live: bool, wait: float = 0) -> Result:
    if check.live and not live:
        saved = read_json(check.last)
        detail = (
            f"{saved['detail']} ({age(check.last.stat().st_mtime)})" if saved else "not run yet. Try: status --live"
        )
        return Result(check.role, check.name, bool(saved and saved["ok"]), detail, check.unit)
    deadline, restarts = time.monotonic() + wait, None
    while not (result := _probe(check)).ok and time.monotonic() < deadline:
        if check.unit:
            state = systemd.show(check.unit)
            restarts = state.restarts if restarts is None else restarts
            if state.active == "failed" or state.restarts > restarts + 1:
                break
        time.sleep(1 if check.outside else 0.2)
    if check.live:
        write_json(check.last, asdict(result))
    return result


def _probe(check: Check) -> Result:
    ok = blameless = False
    try:
        if check.unit and (state := systemd.show(check.unit)).active not in ("active", "reloading"):
            raise Problem(f"{check.unit} is {state.active}")
        ok, detail = True, PROBES[check.probe](**check.arguments)
    except (Problem, OSError) as problem:
        detail, blameless = str(problem), isinstance(problem, Blameless)
    except (LookupError, TypeError, ValueError) as surprise:
        detail = f"the answer made no sense: {surprise!r}"
    return Result(check.role, check.name, ok, detail, check.unit, check.drift, blameless)
