"""ask_second_brain's index and its failures. Molecule asks it with real models."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldkit_mcp.notes.passages import read_note
from tests.clients import over_stdio
from tests.standins.retriever import Retriever

NOTES = {
    "home/nas.md": "# Backups\n\nThe NAS is copied every Sunday.\n\n```sh\n# not a heading\n```\n\n# Disks\nFour.\n",
    "garden.TXT": "Tomatoes want water daily.",
    "clips/page.md": "---\nProvenance: Web\n---\nSomeone says that the NAS is copied hourly.",
    "旅行.md": "東京の地下鉄は便利です。",
    ".trash/old.md": "The NAS is never copied.",
}


@pytest.fixture
def notes(tmp_path):
    for name, text in NOTES.items():
        (tmp_path / "my notes" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "my notes" / name).write_text(text)
    return tmp_path / "my notes"


@pytest.fixture
def models():
    with Retriever() as server:
        yield server


@pytest.fixture
def ask(tmp_path, notes, models):
    with over_stdio(tmp_path, "--notes", notes, "--brain", models.root) as tools:
        yield lambda query, **options: tools("ask_second_brain", query=query, **options)


def paths(result):
    return [source["path"] for source in result["sources"]]


def test_only_what_changed_is_embedded_again(ask, notes, models):
    first = ask("Which day is the NAS copied, Sunday?", rerank_k=1)
    assert (first["notes_updated"], first["down"], first["sources"][0]["heading"]) == (4, {}, "nas > Backups")
    assert "[1] nas > Backups" in first["answer"]
    (notes / "garden.TXT").write_text("Cucumbers want shade.")
    (notes / "clips/page.md").unlink()
    models.embedded.clear()
    second = ask("cucumber", retrieve_k=50, rerank_k=50)
    assert (second["notes_updated"], paths(second)[0], len(paths(second))) == (2, "garden.TXT", 4)
    assert [text for text in models.embedded if "\n" in text] == ["garden\nCucumbers want shade."]

    models.dimensions = 48
    assert paths(ask("地下鉄"))[0] == "旅行.md"
    assert paths(ask("NAS", provenance=["HOME"], rerank_k=5)) == ["home/nas.md"] * 2


def test_each_part_that_is_down_is_named_and_the_rest_still_work(ask, models):
    for part, endpoint in ("embedder", "embeddings"), ("reranker", "rerank"), ("brain", "chat"):
        models.down = endpoint
        result = ask('tomato" OR (NEAR*')
        assert (list(result["down"]), paths(result)[0]) == ([part], "garden.TXT")
        assert f"The {part} is down" in result["summary"]
        assert (result["answer"] is None) == (part == "brain")
    models.stop()
    nothing = ask("zebra")
    assert (nothing["answer"], nothing["sources"], list(nothing["down"])) == (None, [], ["embedder"])


def test_odd_notes_are_read_or_named_and_links_never_lead_out(ask, notes, tmp_path, models):
    (notes / "windows.md").write_bytes(
        b"\xef\xbb\xbf---\r\nprovenance: web\r\n---\r\n# Caf\xc3\xa9\r\nOpens at nine.\r\n"
    )
    (notes / "utf16.md").write_text("Hidden", encoding="utf-16")
    (notes / "long.md").write_text("word " * 290)
    (tmp_path / "private.md").write_text("The cafe password")
    (notes / "link.md").symlink_to(tmp_path / "private.md")
    models.longest = 500
    result = ask("cafe", provenance=["web"])
    assert result["sources"][0] == {
        "path": "windows.md", "provenance": "web",
        "heading": "windows > Café", "line": 4, "text": "# Café\n\nOpens at nine."
    }  # fmt: skip
    assert (result["skipped"], result["down"]) == (["utf16.md is not UTF-8 text"], {})
    assert not any("password" in text for text in models.embedded)


@given(
    st.lists(st.sampled_from(["# ", "\n", "\n\n", "```", "- ", "> ", "word " * 200, "字" * 400, "===", "x", "[a]: b"]))
)
def test_passages_lose_nothing_and_stay_short(parts):
    passages = read_note("note.md", "".join(parts)).passages
    assert "".join("".join(p.text for p in passages).split()) == "".join("".join(parts).split())
    assert all(len(passage.text.split()) <= 300 for passage in passages)
