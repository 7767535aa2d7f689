"""Find what is wrong in a wiki. Each file is read once, and one that can't be is a finding."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

from ahocorasick_rs import AhoCorasick

from fieldkit_mcp import frontmatter
from hermes_sidecars.errors import Problem
from hermes_sidecars.wiki import folder, pages

PAGE_FOLDERS = "entities/", "concepts/", "comparisons/", "queries/"
FIELDS = "title", "created", "updated", "type", "tags", "sources"
TYPES = "entity", "concept", "comparison", "query", "summary"
STALE_DAYS, LONG_LINES = 90, 200


@dataclass(frozen=True, order=True)
class Finding:
    kind: str
    path: str
    detail: str


@dataclass
class Report:
    pages: int = 0
    findings: list[Finding] = field(default_factory=list)
    advice: list[Finding] = field(default_factory=list)
    """Matters of judgement, which leave a wiki clean."""


@dataclass(frozen=True, slots=True)
class Page:
    name: str
    title: str
    updated: date | None
    sources: list[str]


def lint(root: Path) -> Report:
    if not root.is_dir():
        raise Problem(f"{root} is not a folder")
    return _Lint(root).run()


class _Lint:
    def __init__(self, root: Path) -> None:
        self.root, self.report = root, Report()
        self.names: list[str] = []
        for name, error in folder.names(root):
            if error:
                self.find("unreadable", name, f"can't be listed ({error.strerror})")
            else:
                self.names.append(name)
        self.known = {key for name in self.names for key in pages.keys_of(name)}
        self.top = {name.lower(): name for name in self.names if "/" not in name}
        self.linked: set[str] = set()
        self.untaxed = False

    def find(self, kind: str, name: str, detail: str) -> None:
        self.report.findings.append(Finding(kind, name, detail))

    def advise(self, kind: str, name: str, detail: str) -> None:
        self.report.advice.append(Finding(kind, name, detail))

    def run(self) -> Report:
        texts = [name for name in self.names if name.lower().endswith(".md")]
        names = [name for name in texts if name.lower().startswith(PAGE_FOLDERS)]
        if not names and not self.report.findings and not self.top.keys() & {"schema.md", "index.md"}:
            raise Problem(f"{self.root} is not a wiki: it has no SCHEMA.md or index.md, and no page in entities/.")
        taxonomy = pages.taxonomy(self.top_file("SCHEMA.md") or "")
        read = [self.page(name, text, taxonomy) for name in names if (text := self.text(name)) is not None]
        if self.untaxed and "schema.md" in self.top:
            self.find("no-taxonomy", self.top["schema.md"], "lists no tags under a heading like ## Tag Taxonomy")
        index = self.top_file("index.md")
        indexed = self.links(self.top["index.md"], index, frontmatter.split(index)[1]) if index is not None else None
        for name in names:
            keys = pages.keys_of(name)
            if self.linked.isdisjoint(keys):
                self.find("orphan", name, "no other page links to it")
            if indexed is not None and indexed.isdisjoint(keys):
                self.find("index-gap", name, "index.md doesn't list it")
        self.sources([name for name in texts if name.lower().startswith("raw/")], read)
        return Report(len(names), sorted(self.report.findings), sorted(self.report.advice))

    def text(self, name: str) -> str | None:
        try:
            text = folder.read_text(self.root, name)
            return text if "\n" in text else text.replace("\r", "\n")
        except folder.Unreadable as why:
            self.find("unreadable", name, str(why))
            return None

    def top_file(self, name: str) -> str | None:
        if name.lower() not in self.top:
            self.find("missing-file", name, "is missing")
            return None
        return self.text(self.top[name.lower()])

    def links(self, name: str, text: str, body: str) -> set[str]:
        found = pages.links(name, text, body)
        for key in (key for key in found if key not in self.known):
            self.find("broken-link", name, f"[[{found[key][:200]}]] leads nowhere")
        return set(found)

    def page(self, name: str, text: str, taxonomy: set[str]) -> Page:
        fields, body = frontmatter.split(text)
        links = self.links(name, text, body).difference(pages.keys_of(name))
        self.linked |= links
        for fault in _faults_of(fields):
            self.find("frontmatter", name, fault)
        for tag in (tag for tag in pages.tags(fields.get("tags")) if tag.partition("/")[0] not in taxonomy):
            if taxonomy and tag not in taxonomy:
                self.find("unknown-tag", name, f"{tag[:200]} is not in SCHEMA.md")
            self.untaxed = not taxonomy
        cited = [source.strip("[]").partition("|")[0] for source in pages.listed(fields.get("sources"))]
        sources = [pages.key_of(source).lstrip("./") for source in cited]
        for source in (key for key in sources if key.startswith("raw/") and key not in self.known):
            self.find("missing-source", name, f"it cites {source[:200]}, which isn't there")
        for kind, detail in _advice_on(fields, len(sources), len(links), body.count("\n")):
            self.advise(kind, name, detail)
        title = fields["title"] if isinstance(fields.get("title"), str) else ""
        return Page(name, pages.fold(title), pages.day(fields.get("updated")), sources)

    def sources(self, names: list[str], read: list[Page]) -> None:
        """A page is stale beside a much newer source that it cites, or that mentions its title."""
        oldest = min((page.updated for page in read if page.updated), default=date.max)
        titles = [title for title in {page.title for page in read} if 2 < len(title) < 200]
        mentions: AhoCorasick | None = None
        by_key: dict[str, tuple[date, str]] = {}
        by_title: dict[str, tuple[date, str]] = {}
        for name in names:
            fields, body = frontmatter.split(self.text(name) or "")
            if not isinstance(recorded := fields.get("sha256"), str):
                self.advise("unhashed", name, "it has no sha256, so a change wouldn't show")
            elif recorded.strip().lower() not in pages.digests(body):
                self.find("source-drift", name, "its text no longer has the SHA256 that it was ingested with")
            if (ingested := pages.day(fields.get("ingested"))) and (ingested - oldest).days > STALE_DAYS:
                by_key |= dict.fromkeys(pages.keys_of(name), dated := (ingested, name))
                mentions = mentions or AhoCorasick(titles)
                for number in _whole_words(mentions, pages.fold(body)):
                    by_title[titles[number]] = max(dated, by_title.get(titles[number], dated))
        for page in read:
            newest = max(filter(None, [by_title.get(page.title), *map(by_key.get, page.sources)]), default=None)
            if newest and page.updated and (newest[0] - page.updated).days > STALE_DAYS:
                self.find("stale", page.name, f"it was updated on {page.updated}, and {newest[1]} is of {newest[0]}")


def _whole_words(phrases: AhoCorasick, text: str) -> set[int]:
    return {
        number
        for number, start, end in phrases.find_matches_as_indexes(text, overlapping=True)
        if not text[start - 1 : start].isalnum() and not text[end : end + 1].isalnum()
    }


def _faults_of(fields: dict[str, Any]) -> Iterator[str]:
    if not fields:
        yield "it has no YAML between two --- lines that can be read. Quote a value that holds a colon"
        return
    if lacking := [name for name in FIELDS if name not in fields]:
        yield f"it lacks {', '.join(lacking)}"
    for name in (name for name in ("created", "updated") if name in fields and not pages.day(fields[name])):
        yield f"{name} is not a date like 2026-01-31"
    if "type" in fields and _word(fields, "type") not in TYPES:
        yield f"type is none of {', '.join(TYPES)}"


def _advice_on(fields: dict[str, Any], sources: int, links: int, lines: int) -> Iterator[tuple[str, str]]:
    if _word(fields, "contested") in ("true", "yes") or pages.listed(fields.get("contradictions")):
        yield "contested", "its sources disagree"
    if _word(fields, "confidence") == "low":
        yield "low-confidence", "it needs better sources"
    if sources == 1 and "confidence" not in fields:
        yield "one-source", "it rests on one source, and states no confidence"
    if links < 2:
        yield "few-links", "it links to fewer than two pages"
    if lines > LONG_LINES:
        yield "long", f"it has {lines} lines. Split it"


def _word(fields: dict[str, Any], name: str) -> str:
    return pages.fold(value) if isinstance(value := fields.get(name), str) else ""
