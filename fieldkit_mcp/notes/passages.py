"""Cut a note into passages that an embedder can read whole."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import PurePosixPath

from markdown_it import MarkdownIt

from fieldkit_mcp import frontmatter

MAX_PIECES = 300
"""Of `_PIECE`, which is about a token. Small embedders and rerankers read 512, with the question."""
_UNSPACED = "\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_PIECE = re.compile(rf"\s*(?:[A-Za-z]{{1,6}}(?![A-Za-z]{{0,64}}\d)|[^\W\d{_UNSPACED}]{{1,2}}|\S)")
_WINDOW = re.compile(rf"(?:{_PIECE.pattern}){{1,{MAX_PIECES}}}")


@dataclass(frozen=True)
class Passage:
    heading: str
    line: int
    text: str


@dataclass(frozen=True)
class Note:
    provenance: str
    """Its `provenance` field, or else its top folder."""
    passages: list[Passage]


def read_note(name: str, content: str) -> Note:
    path, content = PurePosixPath(name), unicodedata.normalize("NFC", content)
    fields, body = frontmatter.split(content)
    provenance = fields.get("provenance")
    if not isinstance(provenance, str):
        provenance = path.parts[0] if len(path.parts) > 1 else ""
    title = fields["title"] if isinstance(fields.get("title"), str) else path.stem
    offset = content.count("\n") - body.count("\n")
    passages = [Passage(f"{title} > {h}"[:120].strip(" >"), n + offset, text) for h, n, text in _sections(body)]
    return Note(provenance.strip().casefold(), passages)


def searchable(text: str) -> str:
    """FTS5 finds words between spaces. Scripts that have none are searched by character."""
    return re.sub(f"[{_UNSPACED}]", r" \g<0> ", unicodedata.normalize("NFKC", text))


def _sections(body: str) -> Iterator[tuple[str, int, str]]:
    """Heading, first line and text. Paragraphs under one heading stay together while they fit."""
    lines, tokens = body.split("\n"), _parser().parse(body)
    starts = {token.map[0]: "" for token in tokens if token.map and token.level <= 1}
    starts |= {
        t.map[0]: tokens[i + 1].content or " " for i, t in enumerate(tokens) if t.type == "heading_open" and t.map
    }
    bounds = sorted({0, *starts, len(lines)})
    heading, first, text, pieces = "", 0, "", 0
    for start, end in zip(bounds, bounds[1:], strict=False):  # noqa: RUF007
        for window in _WINDOW.findall("\n".join(lines[start:end]).rstrip()):
            count = len(_PIECE.findall(window))
            if text and (starts.get(start) or pieces + count > MAX_PIECES):
                yield heading, first + 1, text.strip()
                text, pieces = "", 0
            heading, first = starts.get(start) or heading, first if text else start
            text, pieces = f"{text}\n\n{window}", pieces + count
    if text:
        yield heading, first + 1, text.strip()


@cache
def _parser() -> MarkdownIt:
    return MarkdownIt().disable("inline")
