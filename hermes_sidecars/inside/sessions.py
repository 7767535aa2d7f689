"""`hermes --sessions BYTES TIME`: of a store larger than that, drop the oldest tenth, if a backup at TIME has them."""

import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

from hermes_state import SessionDB


def trim(file: Path, limit: float, backed_up: float) -> None:
    with closing(sqlite3.connect(file)) as db:
        pages, free, size = (
            db.execute(f"PRAGMA {n}").fetchone()[0] for n in ("page_count", "freelist_count", "page_size")
        )
        ended = [
            row[0] for row in db.execute("SELECT id FROM sessions WHERE ended_at < ? ORDER BY ended_at", [backed_up])
        ]
    if (pages - free) * size > limit and (oldest := ended[: len(ended) // 10]):
        store = SessionDB(file)
        store.delete_sessions(oldest)
        store.optimize_fts()  # Or the index would keep their room, and more would go tomorrow.
        print(f"{file} is over its limit, so its {len(oldest)} oldest sessions are now only in the backups")


def main() -> None:
    home = Path(os.environ["HERMES_HOME"])
    for database in [*home.glob("state.db"), *home.glob("profiles/*/state.db")]:
        trim(database, *map(float, sys.argv[2:]))
