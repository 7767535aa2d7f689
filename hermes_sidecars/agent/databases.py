"""The volume's databases. Each is opened as its owner, since its content is the agent's doing."""

import os
import pwd
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from hermes_sidecars import systemd
from hermes_sidecars.agent import CONFIG
from hermes_sidecars.files import read_json
from hermes_sidecars.programs import attempt, run

SQLITE = b"SQLite format 3\0"
POSTGRES_UNIT, POSTGRES_USER = "hindsight-db.service", "hermes-memory"
CLUSTER, DUMP = "17", "restore.dump"
"""In Hindsight's folder: its database, named for Postgres's version, or a dump that is to become it."""
_COPY = "import sqlite3, sys; sqlite3.connect(sys.argv[1], timeout=60).backup(sqlite3.connect(sys.argv[2]))"
_CHECK = "import sqlite3, sys; print(*sqlite3.connect(sys.argv[1]).execute('PRAGMA integrity_check(1)').fetchone())"


def copy_sqlite(source: Path, owner: int, folder: Path) -> Path | None:
    """As it is at one moment, whoever is writing. None if SQLite can't read it."""
    os.chown(folder, owner, -1)
    result = attempt(sys.executable, "-Ic", _COPY, source, folder / "copy", timeout=3600, **_as(owner))
    os.chown(folder, os.getuid(), -1)
    return None if result.returncode else folder / "copy"


def fault_of_sqlite(file: Path) -> str | None:
    result = attempt(sys.executable, "-Ic", _CHECK, file, **_as(file.stat().st_uid))
    return None if result.stdout.strip() == "ok" else (result.stdout or result.stderr).strip().splitlines()[-1]


def postgres_runs() -> bool:
    return not systemd.show(POSTGRES_UNIT).stopped


def dump_postgres(folder: Path) -> Path:
    """Not compressed, so that restic finds what two dumps share."""
    shutil.chown(folder, POSTGRES_USER)
    options = ["--host=/run/hindsight-db", "--format=custom", "--compress=0", f"--file={folder / DUMP}", "postgres"]
    run(_program("pg_dump"), *options, **_as(pwd.getpwnam(POSTGRES_USER).pw_uid))
    return folder / DUMP


def load_postgres(folder: Path) -> None:
    """With Hindsight switched off there is no Postgres, and the dump waits for it."""
    if (folder / DUMP).exists() and read_json(CONFIG)["postgres"]:
        run("/usr/local/bin/hermes-host", "cluster", folder, **_as(pwd.getpwnam(POSTGRES_USER).pw_uid))


def make_cluster(folder: Path) -> None:
    """As Postgres's user, before it starts. The cluster gets its name only once it is whole."""
    if not (folder / CLUSTER).exists():
        shutil.rmtree(draft := folder / "draft", ignore_errors=True)
        run(_program("initdb"), "-D", draft, "--auth=peer", "--encoding=UTF8", "--locale=C.UTF-8")
        if (folder / DUMP).exists():
            with tempfile.TemporaryDirectory() as sockets:
                control = _program("pg_ctl"), "-D", draft, f"--log={sockets}/log", "--wait", "--timeout=600"
                run(*control, "start", f"--options=-k {sockets} -c listen_addresses=")
                try:
                    run(_program("pg_restore"), f"--host={sockets}", "-dpostgres", "--exit-on-error", folder / DUMP)
                finally:
                    run(*control, "stop")
        draft.rename(folder / CLUSTER)
    (folder / DUMP).unlink(missing_ok=True)
    (folder / CLUSTER / "postmaster.pid").unlink(missing_ok=True)  # After a power cut, its process may be another's.


def _program(name: str) -> str:
    return f"{read_json(CONFIG)['postgres']}/bin/{name}"


def _as(uid: int) -> dict[str, Any]:
    group = next((user.pw_gid for user in pwd.getpwall() if user.pw_uid == uid), uid)
    return {"cwd": "/"} | ({} if uid == os.getuid() else {"user": uid, "group": group, "extra_groups": []})
