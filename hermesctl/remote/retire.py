"""Take us off a host that was there before us. Only what the ledgers list is touched.

This file is sent to the host's own Python, since an earlier `destroy` may have taken ours.
"""

import json
import pwd
import shutil
import subprocess
import sys
from pathlib import Path

STATE = Path("/var/lib/hermes-homelab")
UNITS = Path("/etc/systemd/system")
STARTERS = "hermes-watchdog.service", "hermes-secrets.service"
"""Like timers and sockets, these start other units, which would cancel a stop or undo it. So they go first."""
USERS = {  # By role: its users, and its data.
    "vault": (["vault"], "/var/lib/vault"),
    "brain": (["llama"], None),
    "fieldkit": (["fieldkit"], "/var/lib/fieldkit"),
    "router": (["llm-router"], "/var/lib/llm-router"),
    "volume": (
        ["hermes", "hermes-shell", "hermes-broker", "hermes-memory", "hermes-fabric", "hermes-codex"],
        "/var/lib/hermes",
    ),
}


def retire(how: list[str]) -> list[str]:
    """Always stops and disables the units. `how` may add remove, data and purge. Returns the roles."""
    ledgers = {file.stem: json.loads(file.read_bytes()) for file in (STATE / "managed").glob("[!.]*.json")}
    files = [Path(file) for ledger in ledgers.values() for file in ledger["files"]]
    units = [file.name for file in files if file.parent == UNITS and file.exists() and "@" not in file.name]
    starters = [unit for unit in units if unit in STARTERS or not unit.endswith(".service")]
    for wave in filter(None, [starters, [unit for unit in units if unit not in starters]]):
        _run("systemctl", "disable", "--now", "--job-mode=replace-irreversibly", *wave)
    if "remove" in how:
        for file in [*files, Path("/var/lib/hermes/home/.env")] if "hermes_agent" in ledgers else files:
            file.unlink(missing_ok=True)
            Path(f"/var/lib/systemd/timers/stamp-{file.name}").unlink(missing_ok=True)
        _run("systemctl", "daemon-reload")
        if "egress" in ledgers:
            _run("/usr/sbin/nft", "delete", "table", "inet", "hermes_homelab", may_fail=True)
        for name in "backed-up", "deputy.json":
            (STATE / name).unlink(missing_ok=True)
        _run("systemctl", "try-reload-or-restart", "ssh.service", may_fail=True)
        _remove(*(STATE / name for name in ("secrets", "tokens", "checks", "ops", "wiki-failing")))
        _remove("/etc/hermes-homelab")
    if "data" in how:
        ours = {user.pw_name for user in pwd.getpwall() if user.pw_gecos == "hermes-homelab"}
        for users, data in (USERS[role] for role in ledgers if role in USERS):
            _remove(*filter(None, [data]))
            for user in ours & set(users):
                _run("loginctl", "terminate-user", user, may_fail=True)
                _run("userdel", "--force", user, may_fail=True)
        _remove(STATE / "managed")
    if "purge" in how:
        _remove("/opt/hermes-homelab", "/var/cache/hermes-homelab", STATE / "models")
    return sorted(ledgers)


def _run(*argv: str, may_fail: bool = False) -> None:
    result = subprocess.run(argv, capture_output=True, text=True, check=False)
    if result.returncode and not may_fail:
        sys.exit(result.stderr)


def _remove(*folders: Path | str) -> None:
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    print(json.dumps(retire(sys.argv[1:])))
