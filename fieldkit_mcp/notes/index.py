"""The passages of a folder of notes in SQLite: their words in FTS5, and their vectors for sqlite-vec.

It can always be made again from the notes, and each batch is committed, so an interrupted update is resumed.
"""

import json
import math
import os
import re
import sqlite3
import stat
from array import array
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

lazy import sqlite_vec

from fieldkit_mcp.notes.passages import Note, read_note, searchable

SUFFIXES = ".md", ".markdown", ".mdx", ".txt", ".rst", ".org"
MAX_NOTE_BYTES = 4 << 20
SAME_MODEL = 0.995
SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS notes (path TEXT PRIMARY KEY, stamp, provenance, fault);
    CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY, path TEXT, provenance, heading, line, text);
    CREATE INDEX IF NOT EXISTS by_path ON passages (path);
    CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, tokenize = 'porter unicode61 remove_diacritics 2');
    CREATE TABLE IF NOT EXISTS vectors (id INTEGER PRIMARY KEY, vector BLOB);
    CREATE TABLE IF NOT EXISTS embedder (fingerprint);
"""
_ALLOWED = "(:among = '[]' OR passages.provenance IN (SELECT value FROM json_each(:among)))"
Vector = Sequence[float]


@dataclass(frozen=True)
class Hit:
    path: str
    provenance: str
    heading: str
    line: int
    text: str


def scan(folder: Path) -> dict[str, str]:
    """Each note's name, with a stamp that changes when it does. Hidden files and links that lead out are passed by."""
    stamps: dict[str, str] = {}

    def unreadable(error: OSError) -> None:
        stamps[os.path.relpath(error.filename, folder)] = "unreadable"

    for parent, folders, names in os.walk(folder, onerror=unreadable):
        folders[:] = [name for name in folders if not name.startswith(".")]
        prefix = f"{parent}/".removeprefix(f"{folder}/")
        for name in (name for name in names if name.lower().endswith(SUFFIXES) and not name.startswith(".")):
            with suppress(OSError):
                found = os.lstat(file := f"{parent}/{name}")
                if stat.S_ISLNK(found.st_mode) and Path(file).resolve().is_relative_to(folder):
                    found = Path(file).stat()
                if stat.S_ISREG(found.st_mode):
                    stamps[prefix + name] = f"{found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}"
    return {name: stamp for name, stamp in stamps.items() if not re.search("[\ud800-\udfff]", name)}


def load(folder: Path, file: str, name: str) -> Note | str:
    """The note that goes by `name`, or why it can't be read."""
    try:
        if (folder / file).stat().st_size > MAX_NOTE_BYTES:
            return f"is over {MAX_NOTE_BYTES >> 20} MiB"
        text = (folder / file).read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    except OSError as error:
        return f"can't be read ({error.strerror})"
    return "is not UTF-8 text" if "\0" in text else read_note(name, text)


class Index:
    def __init__(self, file: Path) -> None:
        self.db = sqlite3.connect(file)
        self.db.executescript(SCHEMA)

    def close(self) -> None:
        self.db.close()

    def stamps(self) -> dict[str, str]:
        return dict(self.db.execute("SELECT path, stamp FROM notes"))

    def faults(self) -> list[str]:
        return [line for (line,) in self.db.execute("SELECT path || ' ' || fault FROM notes WHERE fault NOT NULL")]

    def provenances(self) -> list[str]:
        return [name for (name,) in self.db.execute("SELECT DISTINCT provenance FROM notes WHERE provenance != ''")]

    def replace(self, notes: Iterable[tuple[str, str | None, Note | str | None]]) -> None:
        """Each is a name, a stamp and what `load` gave, or a name and two Nones for a note that has gone."""
        with self.db as db:
            for name, stamp, note in notes:
                old = db.execute("DELETE FROM passages WHERE path = ? RETURNING id", [name]).fetchall()
                db.executemany("DELETE FROM words WHERE rowid = ?", old)
                db.executemany("DELETE FROM vectors WHERE id = ?", old)
                db.execute("DELETE FROM notes WHERE path = ?", [name])
                if isinstance(note, str):
                    db.execute("INSERT INTO notes VALUES (?, ?, '', ?)", [name, stamp, note])
                elif note:
                    db.execute("INSERT INTO notes VALUES (?, ?, ?, NULL)", [name, stamp, note.provenance])
                    for passage in note.passages:
                        row = name, note.provenance, passage.heading, passage.line, passage.text
                        number = db.execute("INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?)", row).lastrowid
                        words = searchable(f"{passage.heading}\n{passage.text}")
                        db.execute("INSERT INTO words (rowid, text) VALUES (?, ?)", [number, words])

    def adopt(self, fingerprint: Vector) -> None:
        """Drop another embedder's vectors. It is known by its vector of one fixed text, since an alias can move."""
        known = [array("f", blob) for (blob,) in self.db.execute("SELECT fingerprint FROM embedder")]
        if not known or len(known[0]) != len(fingerprint) or _cosine(known[0], fingerprint) < SAME_MODEL:
            with self.db as db:
                db.execute("DELETE FROM vectors")
                db.execute("DELETE FROM embedder")
                db.execute("INSERT INTO embedder VALUES (?)", [_packed(fingerprint)])

    def unembedded(self) -> list[int]:
        return [number for (number,) in self.db.execute("SELECT id FROM passages EXCEPT SELECT id FROM vectors")]

    def embed(self, vectors: Iterable[tuple[int, Vector]]) -> None:
        with self.db as db:
            db.executemany("INSERT INTO vectors VALUES (?, ?)", ((n, _packed(vector)) for n, vector in vectors))

    def hit(self, number: int) -> Hit:
        row = self.db.execute("SELECT path, provenance, heading, line, text FROM passages WHERE id = ?", [number])
        return Hit(*row.fetchone())

    def by_words(self, query: str, among: list[str], count: int) -> list[int]:
        words = " OR ".join(f'"{word}"' for word in dict.fromkeys(re.findall(r"\w+", searchable(query)))) or '""'
        search = f"FROM words JOIN passages ON id = words.rowid WHERE words MATCH :query AND {_ALLOWED} ORDER BY rank"
        return self._best(search, words, among, count)

    def by_meaning(self, query: Vector, among: list[str], count: int) -> list[int]:
        self.db.enable_load_extension(True)
        sqlite_vec.load(self.db)
        self.db.enable_load_extension(False)
        search = f"FROM vectors JOIN passages USING (id) WHERE {_ALLOWED} ORDER BY vec_distance_cosine(vector, :query)"
        return self._best(search, _packed(query), among, count)

    def _best(self, search: str, query: str | bytes, among: list[str], count: int) -> list[int]:
        values = {"query": query, "among": json.dumps(among), "count": count}
        return [number for (number,) in self.db.execute(f"SELECT id {search} LIMIT :count", values)]


def _packed(vector: Vector) -> bytes:
    return array("f", vector).tobytes()


def _cosine(one: Vector, other: Vector) -> float:
    return sum(a * b for a, b in zip(one, other, strict=True)) / (math.hypot(*one) * math.hypot(*other) or 1)
