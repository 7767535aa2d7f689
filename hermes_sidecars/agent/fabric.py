"""Run turns in NeMo Fabric's unit. One runtime lives at a time, and leaves nothing but what is returned."""

from pathlib import Path
from typing import Any

from hermes_sidecars import systemd
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import locked, read_json, write_json
from hermes_sidecars.programs import attempt, run
from hermes_sidecars.vault import delivered

UNIT = "hermes-fabric.service"
EXCHANGE = Path("/run/hermes-fabric")
"""Root's alone. systemd opens these files for the unit."""


def converse(turns: list[str]) -> Any:
    if not Path("/etc/systemd/system", UNIT).exists():
        raise Problem("Fabric is off. Set fabric_enabled: true, and run: hermesctl up")
    EXCHANGE.mkdir(mode=0o700, exist_ok=True)
    with locked(EXCHANGE / "lock"):
        if systemd.show(UNIT).active != "inactive":  # Its caller has gone.
            run("systemctl", "stop", UNIT)
        try:
            write_json(EXCHANGE / "turns.json", turns)
            if attempt("systemctl", "start", UNIT).returncode:
                log = run("journalctl", "-qo", "cat", "--lines=8", f"--unit={UNIT}")
                raise Problem(f"Fabric failed:\n{delivered.mask(log)}")
            return read_json(EXCHANGE / "result.json")
        finally:
            for name in "turns.json", "result.json":
                (EXCHANGE / name).unlink(missing_ok=True)
