"""`hermes --adoption facts`, and `--adoption merge` with an archive of another home on standard input.

All is added to what the agent has, so doing it twice does no harm.
"""

import json
import os
import shutil
import sqlite3
import sys
import tarfile
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import hermes_state
from cron import jobs
from hermes_cli import config

HOME = Path(os.environ["HERMES_HOME"])
ENTRY = "\n§\n"


def facts() -> dict[str, Any]:
    version = json.loads(HOME.with_name("release.json").read_bytes())["version"]
    found = {"version": version, "schema": hermes_state.SCHEMA_VERSION, "defaults": config.DEFAULT_CONFIG}
    return found | {"free": shutil.disk_usage(HOME).free}


def merge(theirs: Path, ours: Path) -> None:
    if (theirs / "state.db").exists():
        _merge_sessions(theirs / "state.db", ours / "state.db")
    for file in theirs.glob("memories/*.md"):
        own = ours / "memories" / file.name
        entries = (entry.strip() for path in (own, file) if path.exists() for entry in _text(path).split(ENTRY))
        file.write_text(ENTRY.join(dict.fromkeys(filter(None, entries))))
        file.replace(own)
    for skill in theirs.glob("skills/**/*"):
        if not (own := ours / skill.relative_to(theirs)).exists() and skill.is_file():
            own.parent.mkdir(parents=True, exist_ok=True)
            skill.rename(own)
    if (soul := theirs / "SOUL.md").exists():
        soul.replace(ours / "SOUL.md")
    if (listed := theirs / "jobs.json").exists():
        with jobs.use_cron_store(ours), jobs._jobs_lock():
            known = {job["id"]: job for job in jobs.load_jobs()}
            jobs.save_jobs(list(({job["id"]: job for job in json.loads(listed.read_bytes())} | known).values()))


def _text(file: Path) -> str:
    return file.read_text("utf-8-sig")


def _merge_sessions(theirs: Path, ours: Path) -> None:
    for file in theirs, ours:
        hermes_state.SessionDB(file).close()  # Each is brought to this Hermes's schema.
    with closing(sqlite3.connect(ours, timeout=120)) as db, db:
        db.execute("ATTACH ? AS theirs", [str(theirs)])
        db.execute("BEGIN IMMEDIATE")
        db.execute("CREATE TEMP TABLE new AS SELECT id FROM theirs.sessions EXCEPT SELECT id FROM main.sessions")
        # A title is unique.
        db.execute(
            "UPDATE theirs.sessions SET title = title || ' ' || id WHERE title IN (SELECT title FROM main.sessions)"
        )
        for table, key in ("sessions", "id"), ("messages", "session_id"), ("session_model_usage", "session_id"):
            own, other = (
                {row[1] for row in db.execute(f"PRAGMA {side}.table_info({table})")} for side in ("main", "theirs")
            )
            names = ", ".join(f'"{name}"' for name in own & other if (table, name) != ("messages", "id"))
            rows = f"SELECT {names} FROM theirs.{table} WHERE {key} IN temp.new ORDER BY rowid"
            db.execute(f"INSERT INTO main.{table} ({names}) {rows}")


def main() -> None:
    if sys.argv[2] == "facts":
        return print(json.dumps(facts(), default=str))
    with tempfile.TemporaryDirectory(dir=HOME, prefix=".adopting") as folder:
        with tarfile.open(fileobj=sys.stdin.buffer, mode="r|") as tar:
            tar.extractall(folder, filter="data")
        Path(folder, "end").unlink()  # A cut archive has none.
        for theirs in [Path(folder), *Path(folder).glob("profiles/*")]:
            merge(theirs, HOME / theirs.relative_to(folder))
    return print("null")
