"""What a page, a source and the schema say. Links are read as Obsidian reads them."""

import hashlib
import posixpath
import re
import unicodedata
import urllib.parse
from collections.abc import Iterator
from contextlib import suppress
from datetime import date
from itertools import pairwise
from typing import Any

import pyromark
lazy from markdown_it import MarkdownIt

_MARKDOWN = pyromark.Markdown(
    options=pyromark.Options.ENABLE_WIKILINKS | pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_FOOTNOTES
)
_COMMENT = re.compile(r"(?<![^\s])%%.*?%%", re.DOTALL)
_QUOTED_LINK = re.compile(r"""["']\[\[([^\[\]|\n]+)""")
_DAY = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?!\d)")
_ELSEWHERE = re.compile(r"[A-Za-z][\w+.-]*:|//")


def fold(text: str) -> str:
    return unicodedata.normalize("NFC", text).strip().casefold()


def key_of(name: str) -> str:
    """A file's name or a link's target, in the form in which the two are compared."""
    return fold(name.replace("\\", "/")).removesuffix(".md").strip()


def keys_of(name: str) -> list[str]:
    """All that a link may call a file: its path, and each tail of that."""
    parts = key_of(name).split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def links(name: str, text: str, body: str) -> dict[str, str]:
    """Key → target as typed. What stands in code or a comment is no link; a property's quoted link is one."""
    targets = _QUOTED_LINK.findall(text, 0, len(text) - len(body))
    events: Any = _MARKDOWN.events(_COMMENT.sub("", body) if "%%" in body else body)
    for event in events:
        if type(event) is dict and type(start := event.get("Start")) is dict:
            link = start.get("Link") or start.get("Image")
            if link and "WikiLink" in link["link_type"]:
                targets.append(link["dest_url"].removesuffix("\\"))  # In a table, the alias follows `\|`.
            elif link and link["link_type"] != "Email" and not _ELSEWHERE.match(link["dest_url"]):
                targets.append(urllib.parse.unquote(link["dest_url"]))
    found = {}
    for target in targets:
        path = target.partition("#")[0].strip()
        if path.startswith(("./", "../")):
            path = posixpath.normpath(posixpath.join(posixpath.dirname(name), path))
        if key := key_of(path).lstrip("/"):
            found[key] = target
    return found


def listed(value: Any) -> list[str]:
    """A property that may be a list, or one line with commas. YAML reads a bare [[link]] as a list in a list."""
    items = value.split(",") if isinstance(value, str) else value if isinstance(value, list) else []
    for _ in range(2):
        items = [item[0] if isinstance(item, list) and item else item for item in items]
    return [item.strip() for item in items if isinstance(item, str) and item.strip()]


def tags(value: Any) -> list[str]:
    return [fold(tag).removeprefix("#") for item in listed(value) for tag in re.split(r"\s(?=#)", item)]


def day(value: Any) -> date | None:
    if isinstance(value, str) and (parts := _DAY.match(value)):
        with suppress(ValueError):
            return date(*map(int, parts.groups()))
    return None


def digest(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()


def digests(body: str) -> Iterator[str]:
    """Of the text after the frontmatter. Upstream doesn't say where that begins, and an editor may change line ends."""
    yield digest(body)
    for text in body, body.replace("\r\n", "\n"):
        for form in f"\n{text}", text, text.lstrip("\r\n"), text.strip(), text.strip() + "\n":
            yield digest(form)


def taxonomy(schema: str) -> set[str]:
    """The tags in the lists and tables under a heading about tags: `- Group: one, two`, or ``- `one`: meaning``."""
    tokens, found, level = MarkdownIt("commonmark").enable("table").parse(schema), set[str](), None
    for opening, token in pairwise(tokens):
        if opening.type == "heading_open" and (level is None or opening.tag <= level):
            level = opening.tag if re.search(r"(?i)\btags?\b|taxonomy", token.content) else None
        elif level and token.type == "inline" and opening.type != "heading_open":
            for piece in re.split(r"[,;:()\n]| [-\u2013\u2014] |\s(?=[#`])", token.content):
                found.add(fold(piece).strip("*_`#. "))
    return found - {""}
