"""`python -m hermesctl.local.keeper ID`: keep a site's bridge and guests up, from the machine's start until `down`.

It runs as root from the store, so it depends on no checkout. systemd starts it, or where there is none, cron.
"""

import os
import shlex
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import locked, replace
from hermes_sidecars.programs import attempt, run
from hermesctl.local import machine
from hermesctl.local.lot import LOCK, Lot

ROUND_SECONDS = 3
UNIT = """[Unit]
Description=The guests of the hermes-homelab site {id}
Wants=network-online.target
After=network-online.target remote-fs.target
StartLimitIntervalSec=0

[Service]
ExecStart={command}
ExecStopPost={command} --if-shutting-down
Restart=always
RestartSec=3
# The guests outlive a restart of their keeper.
KillMode=process
Delegate=yes
TimeoutStopSec=150

[Install]
WantedBy=multi-user.target
"""


def install(lot: Lot, release: Path) -> None:
    command = [f"{release}/bin/python", "-I", "-m", "hermesctl.local.keeper", lot.id]
    unit, crontab = _hooks(lot)
    if _has_systemd():
        text = UNIT.format(id=lot.id, command=shlex.join(command))
        if not unit.exists() or unit.read_text() != text:
            replace(unit, text, 0o644)
            run("systemctl", "daemon-reload")
            run("systemctl", "try-restart", unit.name)
        run("systemctl", "enable", "--now", unit.name)
        return
    text = f"@reboot root {shlex.join(command)} >{lot.folder}/keeper.log 2>&1 &\n"
    if not _pid(lot) or not crontab.exists() or crontab.read_text() != text:
        remove(lot)
        replace(crontab, text, 0o644)
        with (lot.folder / "keeper.log").open("w") as log:
            keeper = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env={}, start_new_session=True
            )
        replace(lot.folder / "keeper.pid", str(keeper.pid))


def remove(lot: Lot) -> None:
    unit, crontab = _hooks(lot)
    if unit.exists():
        run("systemctl", "disable", "--now", unit.name)
    for hook in unit, crontab:
        hook.unlink(missing_ok=True)
    if pid := _pid(lot):
        os.kill(pid, signal.SIGKILL)


def keep(site_id: str) -> None:
    with suppress(OSError):
        replace(Lot(site_id).folder / "keeper.pid", str(os.getpid()))
    last: list[str] = []
    while (lot := Lot(site_id)).record and any(hook.exists() for hook in _hooks(lot)):
        if not lot.bridge.is_up or not all(guest.running for guest in lot.guests()):
            with locked(LOCK):
                if (troubles := _mend(Lot(site_id))) != last:
                    print(*(last := troubles), sep="\n", flush=True)
        time.sleep(ROUND_SECONDS)


def _mend(lot: Lot) -> list[str]:
    """One guest's trouble, such as a GPU that isn't ready, holds up no other."""
    troubles = []
    for host in [None, *(host for host in lot.record["hosts"] if lot.guest(host).folder.exists())]:
        try:
            if host is None:
                lot.connect()
            elif not lot.guest(host).running:
                lot.start(host)
        except (Problem, OSError) as problem:
            troubles.append(f"error: {problem}")
    return troubles


def _hooks(lot: Lot) -> tuple[Path, Path]:
    return Path(f"/etc/systemd/system/hermes-homelab-{lot.id}.service"), Path(f"/etc/cron.d/hermes-homelab-{lot.id}")


def _has_systemd() -> bool:
    return Path("/run/systemd/system").exists()


def _pid(lot: Lot) -> int | None:
    with suppress(OSError, ValueError):
        pid = int((lot.folder / "keeper.pid").read_text())
        if Path(f"/proc/{pid}/cmdline").read_text().endswith(f"hermesctl.local.keeper\0{lot.id}\0"):
            return pid
    return None


if __name__ == "__main__":
    machine.settle_as_root()
    if len(sys.argv) == 2:
        keep(sys.argv[1])
    elif attempt("systemctl", "is-system-running").stdout.strip() == "stopping":
        Lot(sys.argv[1]).stop()
