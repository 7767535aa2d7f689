"""Ask systemd about a unit."""

from dataclasses import dataclass

from hermes_sidecars.programs import run


@dataclass(frozen=True)
class Unit:
    active: str
    pid: int
    restarts: int


def show(unit: str) -> Unit:
    lines = run("systemctl", "show", "--property=ActiveState,MainPID,NRestarts", "--", unit).splitlines()
    state = dict(line.split("=", 1) for line in lines)
    return Unit(state["ActiveState"], int(state.get("MainPID", 0)), int(state.get("NRestarts", 0)))
