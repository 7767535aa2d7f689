"""The wiki's lint, its ingest and its mirror."""

import asyncio
import json
import os
import re

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from fieldkit_mcp.notes import mirror
from hermes_sidecars.broker.web import Web
from hermes_sidecars.errors import Problem
from hermes_sidecars.operations import home
from hermes_sidecars.wiki import __main__ as command
from hermes_sidecars.wiki import ingest
from hermes_sidecars.wiki.lint import lint
from tests.documents import SCHEMA, page, pdf, source, write
from tests.sites import Operator
from tests.standins.server import Server

CLEAN = {
    "SCHEMA.md": SCHEMA,
    "index.md": "- [[kiln]]\n- [[Café Glaze]]\n",
    "entities/kiln.md": page("Kiln", "Melts [[Café Glaze]].", sources="[raw/articles/a.md]"),
    "concepts/Café Glaze.md": page("Glaze", "Needs a [[kiln]]."),
    "raw/articles/a.md": source("About pots.\n"),
}


def found(folder, files):
    return [(finding.kind, finding.path) for finding in lint(write(folder, CLEAN | files)).findings]


def glaze(*arguments, **fields):
    return {"concepts/Café Glaze.md": page("Glaze", *arguments, **fields)}


@pytest.mark.parametrize(
    "files",
    [
        {},
        {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in CLEAN.items()},
        glaze("[[ Kiln.md#Heat | the oven]] [[#Own heading]] [web](https://example.org/x.md) <me@example.org>"),
        {"entities/kiln.md": CLEAN["entities/kiln.md"].replace(": ", ":\N{NO-BREAK SPACE}")},
        glaze("| a |\n|---|\n| [[entities/KILN\\|oven]] |"),
        glaze("[oven](../entities/kiln.md) ![[pot one.png]] ![](pot%20one.png)") | {"raw/assets/pot one.png": b"\xff"},
        glaze("[[kiln]] `[[no]]` %% [[no]] %% <!-- [[no]] --> \\[[no]]\n\n    [[no]]\n\n~~~\n[[no]]\n~~~"),
        glaze("Nothing.", sources='\n  - "[[a]]"\nrelated: "[[kiln]]"'),
        glaze("[[kiln]]", tags='\n  - "#Model"\n  - hardware/gpu\n  - open-source', updated="2026-06-01T10:00"),
        {"index.md": "[[kiln]] [[cafe\u0301 glaze]]", ".obsidian/x.md": b"\xff", ".trash/entities/x.md": "[[no]]"},
        {"raw/articles/b.md": source("Kilnfire and glazes.", "2027-01-01")},
        {"raw/articles/a.md": source("\nAbout pots.\n").replace("---\n\n", "---\n")},
    ],
)
def test_a_wiki_as_people_keep_it_is_clean(tmp_path, files):
    assert found(tmp_path, files) == []


@pytest.mark.parametrize(
    ("files", "kind", "path"),
    [
        (glaze("Alone, but for [[Café Glaze]]."), "orphan", "entities/kiln.md"),
        (glaze("[[kiln]] [[wheel]]"), "broken-link", "concepts/Café Glaze.md"),
        (glaze("[[kiln]]", tags="[no]"), "unknown-tag", "concepts/Café Glaze.md"),
        (glaze("[[kiln]]", updated="soon"), "frontmatter", "concepts/Café Glaze.md"),
        (glaze("[[kiln]]", tags="[" * 3000), "frontmatter", "concepts/Café Glaze.md"),
        (glaze("[[kiln]]", sources="[raw/gone.md]"), "missing-source", "concepts/Café Glaze.md"),
        ({"index.md": "[[kiln]]"}, "index-gap", "concepts/Café Glaze.md"),
        ({"raw/articles/a.md": CLEAN["raw/articles/a.md"] + "More."}, "source-drift", "raw/articles/a.md"),
        ({"raw/articles/a.md": source("About pots.", "2026-08-31")}, "stale", "entities/kiln.md"),
        ({"raw/articles/b.md": source("A new GLAZE.", "2027-01-01")}, "stale", "concepts/Café Glaze.md"),
        ({"raw/articles/b.md": "Pots".encode("utf-16")}, "unreadable", "raw/articles/b.md"),
        ({"SCHEMA.md": "# Schema"}, "no-taxonomy", "SCHEMA.md"),
    ],
)
def test_each_fault_is_one_finding(tmp_path, files, kind, path):
    assert found(tmp_path, files) == [(kind, path)]


def test_lint_needs_no_site_and_outlasts_pages_that_cannot_be_read(tmp_path):
    wiki, operator = write(tmp_path / "my wiki", CLEAN), Operator(tmp_path / "no site")
    assert "2 pages, and no findings" in operator.typed("./run wiki lint ~/vault", {"~/vault": wiki})
    os.mkfifo(wiki / "entities/pipe.md")
    (wiki / "entities/link.md").symlink_to("/etc/passwd")
    write(wiki, {"entities/huge.md": "x" * (5 << 20), "entities/\udcff.md": b"\xff"})
    findings = operator.json("wiki", "lint", wiki, code=2)["findings"]
    assert sum(finding["kind"] == "unreadable" for finding in findings) == 4
    assert "it is a link" in operator("wiki", "lint", wiki, code=2)
    assert "not a wiki" in operator.refusal("wiki", "lint", wiki / "raw")


@given(st.dictionaries(st.integers(0, 5), st.sets(st.integers(0, 7)), min_size=1))
def test_orphans_and_broken_links_are_those_of_the_graph(tmp_path_factory, graph):
    files = {f"entities/p{n}.md": page(n, " ".join(f"[[p{to}]]" for to in links)) for n, links in graph.items()}
    findings = lint(write(tmp_path_factory.mktemp("wiki"), files)).findings
    orphans = {n for n in graph if not any(n in links for other, links in graph.items() if other != n)}
    assert {f.path for f in findings if f.kind == "orphan"} == {f"entities/p{n}.md" for n in orphans}
    assert sum(f.kind == "broken-link" for f in findings) == sum(len(links - graph.keys()) for links in graph.values())


@given(st.text(), st.text(min_size=1).filter(lambda text: text.replace("\0", "").strip()))
def test_any_note_is_stored_once_within_raw_and_lints_clean(tmp_path_factory, title, text):
    folder = write(tmp_path_factory.mktemp("wiki"), {"SCHEMA.md": SCHEMA, "index.md": ""})
    first, again = (asyncio.run(ingest.Wiki(folder, None).wiki_ingest(text=text, title=title)) for _ in range(2))
    assert (first.new, again.new, again.path) == (True, False, first.path)
    assert (folder / first.path).resolve().parent == folder / "raw/articles"
    assert lint(folder).findings == lint(folder).advice == []
    assert len((folder / "log.md").read_text().splitlines()) == 4


class Site(Server):
    def routes(self):
        async def answer(request):
            if to := request.query.get("to"):
                raise web.HTTPFound(to)
            html = "<title>Töpfe</title><nav>Menu</nav><script>x()</script><h1>Pots</h1><p>Of <b>clay</b>.".encode(
                "latin-1"
            )
            return web.Response(body=html, content_type="text/html", charset="latin-1")

        return [web.get("/", answer)]


def test_a_page_and_a_pdf_become_markdown_and_a_changed_one_a_new_source(tmp_path):
    write(tmp_path, {"inbox/töpfe.pdf": pdf("Of glass"), "inbox/bad.pdf": b"%PDF-1.4"})

    def ingested(**arguments):
        return (
            tmp_path / asyncio.run(ingest.Wiki(tmp_path, Web(site.root).fetch).wiki_ingest(**arguments)).path
        ).read_text()

    with Site() as site:  # It is its own proxy.
        assert ingested(url=f"{site.root}/?to=/").endswith("---\n# Pots\n\nOf **clay**.\n")
        assert ingested(file="töpfe.pdf", kind="articles").endswith("---\nOf glass\n")
        assert sorted(file.name for file in tmp_path.glob("raw/*/*")) == ["töpfe-2.md", "töpfe-2.pdf", "töpfe.md"]
        (tmp_path / "inbox/link").symlink_to("/etc/passwd")
        for arguments, why in [
            ({"url": f"{site.root}/?to=file:///etc/passwd"}, "not an address"),
            ({"url": f"{site.root}/gone"}, "answered 404"),
            ({"file": "bad.pdf"}, "can't be read"),
            ({"file": "link"}, "can't be read"),
            ({"file": "../log.md"}, "No such file"),
        ]:
            with pytest.raises(Problem, match=why):
                ingested(**arguments)


def test_a_full_log_is_set_aside_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(ingest, "LOG_ENTRIES", 2)
    for number in range(5):
        asyncio.run(ingest.Wiki(tmp_path, None).wiki_log("update", f"page {number}\n## [forged]"))
    logs = [re.findall(r"(?m)^## .*page (\d)", file.read_text()) for file in tmp_path.iterdir()]
    assert sorted(logs) == [["0", "1"], ["2", "3"], ["4"]]


@given(st.lists(st.dictionaries(st.sampled_from(["a.md", "b/a.md", "b/é.md"]), st.text("xy\r\né")), max_size=3))
def test_the_mirror_follows_any_history(tmp_path_factory, history):
    copy = tmp_path_factory.mktemp("copy") / "wiki"
    for files in history:
        wiki = write(tmp_path_factory.mktemp("wiki"), files)
        mirror.store(copy, json.loads(json.dumps(command.batch(wiki, mirror.compare(copy, command.manifest(wiki))))))
        assert {str(file.relative_to(copy)): file.read_bytes().decode() for file in copy.rglob("*.md")} == files
        assert mirror.compare(copy, command.manifest(wiki)) == []


@pytest.mark.parametrize("name", ["../other/a.md", "/a.md", "a/../../a.md", "a.sh"])
def test_the_mirror_takes_only_pages_within_it(tmp_path, name):
    with pytest.raises(ValueError, match="not a page"):
        mirror.store(tmp_path / "wiki", {name: ""})


def test_posted_text_attaches_and_pings_nothing():
    assert not re.search("MEDIA:|<[!@]|@everyone", home.inert("MEDIA:/etc/passwd <!channel> <@U1> @everyone"))
