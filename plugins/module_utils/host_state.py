"""Look at a host. Shared by `observe` and `managed`, and run by the host's own Python."""

import grp
import hashlib
import json
import os
import pwd
import stat
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

LEDGERS = Path("/var/lib/hermes-homelab/managed")
"""Per role: the paths and units that it looks after, and the restarts that an interrupted run still owes."""
HOST_COMMAND = Path("/usr/local/bin/hermes-host")
SECRETS = Path("/var/lib/hermes-homelab/secrets")
RELEASE = Path("/var/lib/hermes/release.json")


def ledger(role: str) -> dict[str, Any]:
    file = LEDGERS / f"{role}.json"
    return json.loads(file.read_text()) if file.exists() else {"files": [], "others": [], "units": [], "owed": []}


def all_ledgers() -> dict[str, dict[str, Any]]:
    """By role. A hidden file is the draft of a run that died."""
    return {file.stem: ledger(file.stem) for file in LEDGERS.glob("[!.]*.json")}


def content(path: Path) -> bytes:
    """Never through a link: some of these paths are in folders that the agent can write to."""
    with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
        return file.read()


def describe(path: Path, digest: bool) -> dict[str, str] | None:
    try:
        found = path.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None
    kind = {stat.S_IFREG: "file", stat.S_IFDIR: "directory"}.get(stat.S_IFMT(found.st_mode), "other")
    state = {"kind": kind, "mode": f"{stat.S_IMODE(found.st_mode):04o}"}
    state |= {"owner": str(found.st_uid), "group": str(found.st_gid)}
    with suppress(KeyError):
        state["owner"] = pwd.getpwuid(found.st_uid).pw_name
        state["group"] = grp.getgrgid(found.st_gid).gr_name
    if digest and kind == "file":
        state["sha256"] = hashlib.sha256(content(path)).hexdigest()
    return state


def unit_faults(names: Iterable[str]) -> dict[str, list[str]]:
    """For each unit, how it falls short of being enabled and running."""
    names = list(names)
    if not names:
        return {}
    show = ["systemctl", "show", "--property=ActiveState,UnitFileState", "--", *names]
    faults = {}
    for name, block in zip(names, subprocess.check_output(show, text=True).split("\n\n"), strict=True):
        state = dict(line.split("=", 1) for line in block.splitlines())
        faults[name] = [state["ActiveState"]] if state["ActiveState"] not in ("active", "reloading") else []
        faults[name] += [state["UnitFileState"] or "missing"] if state["UnitFileState"] != "enabled" else []
    return faults


def failed_checks(*options: str) -> list[dict[str, Any]]:
    try:
        result = subprocess.run([HOST_COMMAND, "check", "--own", *options], capture_output=True, text=True)
        return [check for check in json.loads(result.stdout) if not check["ok"]]
    except (OSError, ValueError) as error:
        return [{"role": "host", "name": "hermes-host", "detail": f"it doesn't run: {error}"}]


def observe(stored: list[str], repository: str) -> dict[str, Any]:
    """`stored` are the paths that the host needs, and `repository` is where the backups would be."""
    ledgers, login = all_ledgers(), SECRETS / "login.json"
    settled = RELEASE.exists() and not RELEASE.with_name(".incoming").exists()
    return {
        "ledgers": ledgers,
        "paths": {
            path: describe(Path(path), digest=kind == "files")
            for entry in ledgers.values()
            for kind in ("files", "others")
            for path in entry[kind]
        },
        "unit_faults": unit_faults(unit for entry in ledgers.values() for unit in entry["units"]),
        "failing": failed_checks(),
        "vault": json.loads(login.read_text())["place"] if login.exists() else {},
        "hermes": json.loads(RELEASE.read_text()) if settled else {},
        "has_repository": (SECRETS / "recovery-key").exists() and Path(repository, "config").exists(),
        "users": {user.pw_name: user.pw_dir for user in pwd.getpwall()},
        "lacks": [path for path in stored if not Path(path).exists()],
    }
