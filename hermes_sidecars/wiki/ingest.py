"""The two things that the agent's shell may read but not change: raw/, and the log."""

import itertools
import mimetypes
import os
import re
import unicodedata
from collections.abc import Awaitable, Callable
from datetime import date
from pathlib import Path
from typing import Literal

import yaml
from pydantic import BaseModel

from fieldkit_mcp import frontmatter
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import replace
from hermes_sidecars.wiki import folder, pages
from hermes_sidecars.wiki.document import MAX_BYTES, Document

Kind = Literal["articles", "papers", "transcripts"]
Action = Literal["create", "update", "query", "lint", "archive", "delete"]
LOG_HEAD, LOG_ENTRIES = "# Wiki Log\n", 500


class Ingested(BaseModel):
    summary: str
    path: str
    new: bool


class Wiki:
    def __init__(self, root: Path, fetch: Callable[[str], Awaitable[Document]]) -> None:
        self._root, self._fetch = root, fetch
        if not (root / "log.md").exists():
            replace(root / "log.md", LOG_HEAD, 0o644)

    async def wiki_ingest(
        self, url: str = "", file: str = "", text: str = "", title: str = "", kind: Kind | None = None
    ) -> Ingested:
        """Put a source into the wiki's raw/ for good: a public url, a file in the wiki's inbox/, or a note's text."""
        if sum(map(bool, (url, file, text))) != 1:
            raise Problem("give one of url, file and text")
        pdf = None
        if not text:
            document = await self._fetch(url) if url else self._from_inbox(file)
            own_title, text = await document.converted()
            title, pdf = title or own_title or Path(file or url).stem, document.data if document.is_pdf else None
        body = text.replace("\r\n", "\n").replace("\0", "").strip().encode(errors="replace").decode() + "\n"
        if not body.strip() or len(body.encode()) > folder.MAX_PAGE_BYTES - (8 << 10):
            raise Problem(f"a source must have text (a scan has none), and under {folder.MAX_PAGE_BYTES >> 20} MiB")
        title = _one_line(title.strip() or body.partition("\n")[0], 200)
        return self._store(kind or ("papers" if pdf else "articles"), title, url.strip()[:2000], body, pdf)

    async def wiki_log(self, action: Action, subject: str, details: list[str] | None = None) -> str:
        """Add an entry to the wiki's log.md, which can be changed in no other way."""
        self._log(action, subject, details or [])
        return "Logged."

    def _from_inbox(self, file: str) -> Document:
        name = Path(file).name
        try:
            inbox = os.open(self._root / "inbox", os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
            try:
                data = folder.read_bytes(name, MAX_BYTES, inbox)
            finally:
                os.close(inbox)
        except (folder.Unreadable, OSError, ValueError) as why:
            raise Problem(f"inbox/{name[:200]}: {why}. Copy the file there, and give it mode 644.") from None
        return Document(data, mimetypes.guess_type(name)[0] or "text/plain")

    def _store(self, kind: Kind, title: str, url: str, body: str, pdf: bytes | None) -> Ingested:
        stem = re.sub(r"[\W_]+", "-", unicodedata.normalize("NFC", title).lower())[:50].strip("-") or "source"
        for number in itertools.count(1):
            name = f"raw/{kind}/{stem}{f'-{number}' if number > 1 else ''}.md"
            if not (path := self._root / name).exists():
                break
            if frontmatter.split(path.read_text(encoding="utf-8"))[0].get("sha256") == pages.digest(body):
                return Ingested(summary=f"The same text is at {name} already.", path=name, new=False)
        fields = {"title": title, "source_url": url, "ingested": date.today(), "sha256": pages.digest(body)}
        if pdf:
            replace(path.with_suffix(".pdf"), pdf, 0o444)
        replace(path, f"---\n{yaml.safe_dump(fields, allow_unicode=True, sort_keys=False)}---\n{body}", 0o444)
        self._log("ingest", title, [name])
        return Ingested(summary=f"Stored at {name}. Read it, then write or update its pages.", path=name, new=True)

    def _log(self, action: str, subject: str, details: list[str]) -> None:
        log, today = self._root / "log.md", date.today()
        text = folder.read_text(self._root, log.name) if log.exists() else LOG_HEAD
        if text.count("\n## [") >= LOG_ENTRIES:
            names = (log.with_name(f"log-{today.year}{f'-{n}' if n > 1 else ''}.md") for n in itertools.count(1))
            replace(next(name for name in names if not os.path.lexists(name)), text, 0o644)
            text = LOG_HEAD
        lines = [
            f"## [{today}] {action} | {_one_line(subject, 200)}",
            *(f"- {_one_line(d, 200)}" for d in details[:20]),
        ]
        replace(log, "\n".join([text, *lines, ""]), 0o644)


def _one_line(text: str, most: int) -> str:
    return "".join(filter(str.isprintable, " ".join(text[: 4 * most].split())))[:most].strip()
