"""Ask systemd about a unit, or start one."""

import time
from dataclasses import dataclass

from hermes_sidecars.programs import attempt, run


@dataclass(frozen=True)
class Unit:
    name: str
    active: str
    pid: int
    restarts: int
    age: float
    """Seconds since it last became active."""

    @property
    def stopped(self) -> bool:
        return self.active in ("inactive", "failed")


def show(unit: str) -> Unit:
    return show_all([unit])[0]


def show_all(names: list[str]) -> list[Unit]:
    properties = "--property=ActiveState,MainPID,NRestarts,ActiveEnterTimestampMonotonic"
    blocks = run("systemctl", "show", properties, "--", *names).split("\n\n") if names else []
    states = (dict(line.split("=", 1) for line in block.splitlines()) for block in blocks)
    return [
        Unit(
            name,
            state["ActiveState"],
            int(state.get("MainPID", 0)),
            int(state.get("NRestarts", 0)),
            time.monotonic() - int(state["ActiveEnterTimestampMonotonic"]) / 1e6,
        )
        for name, state in zip(names, states, strict=True)
    ]


def order(verb: str, *units: str) -> None:
    """Without waiting. What we ask for is no step towards the start limit."""
    attempt("systemctl", "reset-failed", *units)
    run("systemctl", verb, "--no-block", *units)
