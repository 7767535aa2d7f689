"""What has been made and measured here, so that a card's figures needn't pass through a model's memory."""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any


class Ledger:
    def __init__(self, state: Path) -> None:
        self._file = state / "ledger.sqlite"

    def record(self, model: Path, kind: str, **facts: Any) -> None:
        with self._open() as db:
            db.execute("REPLACE INTO facts VALUES (?, ?, ?, ?)", (str(model), kind, _stamp(model), json.dumps(facts)))

    def facts(self, model: Path) -> dict[str, dict[str, Any]]:
        """The latest of each kind, unless the file has changed since."""
        with self._open() as db:
            rows = db.execute("SELECT kind, facts FROM facts WHERE path = ? AND stamp = ?", (str(model), _stamp(model)))
            return {kind: json.loads(facts) for kind, facts in rows}

    def models(self) -> list[Path]:
        with self._open() as db:
            return [Path(path) for (path,) in db.execute("SELECT DISTINCT path FROM facts")]

    @contextmanager
    def _open(self) -> Iterator[sqlite3.Connection]:
        self._file.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        with closing(sqlite3.connect(self._file)) as db, db:
            db.execute("CREATE TABLE IF NOT EXISTS facts (path, kind, stamp, facts, PRIMARY KEY (path, kind))")
            yield db


def _stamp(model: Path) -> str:
    return f"{model.stat().st_size} {model.stat().st_mtime_ns}"
