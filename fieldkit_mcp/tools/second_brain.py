"""ask_second_brain. With a part down it does what the others can, and says which."""

import hashlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from typing import Annotated

from pydantic import BaseModel, Field

from fieldkit_mcp.errors import Refusal
from fieldkit_mcp.jobs import Report
from fieldkit_mcp.results import Result
from fieldkit_mcp.services import Down, Service
from fieldkit_mcp.workbench import Workbench
lazy from fieldkit_mcp.notes import retrieval
lazy from fieldkit_mcp.notes.index import Index

Count = Annotated[int, Field(ge=1, le=50)]
DEPTH = 4
"""Each search goes this many times deeper than retrieve_k, so that what both half like can rise."""
WIKI = "llm-wiki/"
"""Begins the names of the caller's own wiki pages, and is their provenance."""
_WITHOUT = {
    "embedder": "only the query's words were searched",
    "reranker": "the sources are in the search's own order",
    "brain": "there is no answer, only sources",
}


class Source(BaseModel):
    path: str
    provenance: str
    heading: str
    line: int
    text: str


class Answer(Result):
    answer: str | None = None
    sources: list[Source] = []
    # Of embedder, reranker and brain: why each is down.
    down: dict[str, str] = {}
    notes_updated: int | None = None
    skipped: list[str] = []


async def ask_second_brain(
    bench: Workbench,
    report: Report,
    query: Annotated[str, Field(max_length=4000)],
    retrieve_k: Count = 5,
    rerank_k: Count = 3,
    max_tokens: Annotated[int, Field(ge=1, le=16384)] = 256,
    provenance: list[str] | None = None,
) -> Answer:
    folders = {"": bench.notes} if bench.notes else {}
    folders |= {WIKI: bench.wiki} if bench.wiki and bench.wiki.is_dir() else {}
    if not folders:
        raise Refusal("no notes are configured. Set fieldkit_notes in the site, or start fieldkit-mcp with --notes.")
    if (bench.notes and not bench.notes.is_dir()) or not query.strip():
        raise Refusal(f"the notes folder {bench.notes} is missing" if query.strip() else "the query is empty")
    among, down, text, cut = [name.strip().casefold() for name in provenance or []], dict[str, str](), None, False
    name = f"notes-{hashlib.sha256(f'{bench.notes} {bench.wiki}'.encode()).hexdigest()[:12]}"
    async with bench.turn("index", report):
        with closing(Index(bench.state / f"{name}.sqlite")) as index:
            updated = await retrieval.refresh(index, folders, report)
            if among and (unknown := set(among) - set(known := index.provenances())):
                raise Refusal(
                    f"no note has the provenance {min(unknown)!r}. There are: {', '.join(sorted(known)[:50])}"
                )
            rankings = [index.by_words(query, among, DEPTH * retrieve_k)]
            with _part("embedder", down):
                vector = await retrieval.embed(index, _configured(bench.embedder), query, report)
                rankings.append(index.by_meaning(vector, among, DEPTH * retrieve_k))
            hits, skipped = [index.hit(number) for number in retrieval.fuse(*rankings)[:retrieve_k]], index.faults()
    if hits:
        with _part("reranker", down):
            hits = await retrieval.rerank(_configured(bench.reranker), query, hits)
        report("asking the brain")
        with _part("brain", down):
            text, cut = await retrieval.answer(_configured(bench.brain), query, hits[:rerank_k], max_tokens)

    sources = [Source(**asdict(hit)) for hit in hits[:rerank_k]]
    cited = ", ".join(f"[{number}] {source.path}" for number, source in enumerate(sources, 1))
    lines = [text, cut and "(Cut short at max_tokens.)", f"Sources: {cited}." if hits else "No note matches."]
    lines += [f"The {part} is down, so {_WITHOUT[part]}." for part in down]
    lines += [skipped and f"{len(skipped)} notes were left out: {skipped[0]}."]  # type: ignore[list-item]
    summary = "\n".join(str(line) for line in lines if line)
    return Answer(summary=summary, answer=text, sources=sources, down=down, notes_updated=updated, skipped=skipped[:20])


def _configured(service: Service | None) -> Service:
    if not service:
        raise Down("none is configured")
    return service


@contextmanager
def _part(name: str, down: dict[str, str]) -> Iterator[None]:
    try:
        yield
    except (Down, OSError) as error:
        down[name] = str(error)
    except (AttributeError, LookupError, TypeError) as error:
        down[name] = f"it can't be used: {error!r}"
