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

DECLARED = Path("/etc/hermes-homelab/checks.d")
"""Per role, a list of {name, probe, unit?, live?, outside?, drift?, …the probe's arguments}."""
LAST_RESULTS = Path("/var/lib/hermes-homelab/checks")


@dataclass(frozen=True)
class Result:
    role: str
    name: str
    ok: bool
    detail: str
    unit: str | None
    drift: bool = False


def age(since: float) -> str:
    seconds = max(time.time() - since, 0)
    size, unit = next(
        (s, u) for s, u in ((86400, "d"), (3600, "h"), (60, "min"), (1, "s")) if seconds >= 2 * s or s == 1
    )
    return f"{seconds // size:.0f} {unit} ago"


def run_checks(role: str | None = None, live: bool = False, wait: float = 0, own: bool = False) -> list[Result]:
    """`live` also runs the checks that occupy the model. `wait` gives each that many seconds to come right.

    `own` leaves out those that can fail with nothing wrong in what we set up, and so must not undo a change.
    """
    files = sorted(DECLARED.glob(f"{role or '[!.]*'}.json"))
    declared = [(file.stem, check) for file in files for check in read_json(file) if not (own and check.get("outside"))]
    with ThreadPoolExecutor(len(declared) or 1) as pool:
        return list(pool.map(lambda item: _result(item[0], item[1], live, time.monotonic() + wait), declared))


def _result(role: str, check: Mapping[str, Any], live: bool, deadline: float) -> Result:
    last, unit = LAST_RESULTS / f"{check['name']}.json", check.get("unit")
    if check.get("live") and not live:
        if not (saved := read_json(last)):
            return Result(role, check["name"], False, "it has never run. Try: status --live", unit)
        return Result(role, check["name"], saved["ok"], f"{saved['detail']} ({age(last.stat().st_mtime)})", unit)
    restarts = systemd.show(unit).restarts if unit else 0
    while (
        not (result := Result(role, check["name"], *_probe(check), unit, "drift" in check)).ok
        and time.monotonic() < deadline
    ):
        if unit and ((state := systemd.show(unit)).active == "failed" or state.restarts > restarts + 1):
            break
        time.sleep(1 if check.get("outside") else 0.2)
    if check.get("live"):
        write_json(last, asdict(result))
    return result


def _probe(check: Mapping[str, Any]) -> tuple[bool, str]:
    from hermes_sidecars.health.probes import PROBES

    arguments = {
        key: value for key, value in check.items() if key not in ("name", "probe", "unit", "live", "outside", "drift")
    }
    try:
        if check.get("unit") and (state := systemd.show(check["unit"])).active not in ("active", "reloading"):
            raise Problem(f"{check['unit']} is {state.active}")
        return True, PROBES[check["probe"]](**arguments)
    except (Problem, OSError) as problem:
        return False, str(problem)
    except (LookupError, TypeError, ValueError) as surprise:
        return False, f"the answer made no sense: {surprise!r}"
