"""Each command at and past the limits of docs/limits.md, under a cap on its memory and its time."""

import json
import subprocess
import sys

import pytest

from tests.clients import over_stdio
from tests.documents import SCHEMA, page, write
from tests.ggufs import write_gguf
from tests.sites import BIN, CAPPED

BOMB = "_0: &0 [x]\n" + "".join(f"_{n}: &{n} [{f'*{n - 1}, ' * 9}]\n" for n in range(1, 30))
SKILL = "---\nname: mine\ndescription: Mine.\n---\n"


def endless(file):
    """Far larger than the cap, and takes no room."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("ab") as sparse:
        sparse.truncate(1 << 36)
    return file


@pytest.fixture
def capped(site):
    site.command[:0] = CAPPED
    return site


@pytest.mark.parametrize("name", ["group_vars/all.yml", "hosts.yml"])
def test_settings_that_are_too_large_or_deep_are_refused(capped, name):
    (capped.folder / name).write_text(BOMB)
    assert "fewer aliases" in capped.refusal("check")
    endless(capped.folder / name)
    assert "larger than 1 MiB" in capped.refusal("check")


def test_a_skill_may_have_2000_files_and_no_more(capped):
    capped.configure(hermes_agent_skills=["mine"], brain_models={"a": {"url": "http://box", "model": "a"}})
    skill = write(capped.folder / "mine", {"SKILL.md": SKILL} | {f"{n % 50}/{n}": "" for n in range(1999)})
    assert "is valid" in capped("check")
    (skill / "one more").touch()
    assert "over 2000 files" in capped.refusal("check")
    endless(skill / "SKILL.md")
    assert "32 MiB" in capped.refusal("check")


@pytest.mark.parametrize(("words", "limit"), [("ask -", "1048576 characters"), ("secret set A", "64 KiB")])
def test_standard_input_is_not_read_past_its_limit(capped, words, limit):
    capped.configure(brain_models={"a": {"url": "http://box", "model": "a"}})
    (capped.folder / ".state").mkdir()
    hosts = {"hermes": {"groups": ["agents", "routers"]}}
    (capped.folder / ".state/site.json").write_text(json.dumps({"format": 1, "hosts": hosts}))
    with open("/dev/zero") as zeros:  # noqa: PTH123
        refused = subprocess.run([*capped.command, *words.split()], stdin=zeros, capture_output=True, text=True)
    assert (refused.returncode, limit in refused.stderr) == (1, True), refused.stderr


def test_a_wikis_worst_pages_cost_only_their_size(capped, tmp_path):
    worst = ["[[", "[", "%% ", "> ", "*a ", "`a ``", '"[[', "<a ", "\\"]
    files = {f"entities/{n}.md": page(n, text * (200_000 // len(text))) for n, text in enumerate(worst)}
    wiki = write(tmp_path / "wiki", files | {"SCHEMA.md": SCHEMA, "entities/bomb.md": f"---\n{BOMB}tags: *29\n---\n"})
    endless(wiki / "entities/endless.md")
    report = capped.json("wiki", "lint", wiki, code=2)
    assert [f["detail"] for f in report["findings"] if f["kind"] == "unreadable"] == ["is over 4 MiB"]


@pytest.mark.parametrize(("start", "words"), [("", "over 256 MiB"), ("[" * 10**6 + "\n", "not a whole")], ids=len)
def test_an_export_that_is_too_large_or_deep_is_refused(tmp_path, start, words):
    (export := tmp_path / "export.jsonl").write_text(start)
    refused = subprocess.run([*CAPPED, BIN / "fieldkit-mcp", "trace", endless(export)], capture_output=True, text=True)
    assert (refused.returncode, words in refused.stderr) == (1, True), refused.stderr


def test_fieldkit_reads_no_corpus_note_or_config_past_its_limit(tmp_path):
    write_gguf(tmp_path / "m.gguf")
    for name in "corpus.txt", "notes/endless.md", "model/config.json", "model/model.safetensors":
        endless(tmp_path / name)
    write(tmp_path / "notes", {"flat.md": "x" * (1 << 20), "deep.md": "> " * 50_000 + "kiln"})
    command = [*CAPPED, sys.executable, "-m", "fieldkit_mcp"]
    with over_stdio(tmp_path, "--notes", tmp_path / "notes", command=command) as tools:
        assert "64 MiB" in tools.refusal("measure_gguf_perplexity", gguf_path="m.gguf", corpus_path="corpus.txt")
        assert "config.json" in tools.refusal("quantize_gguf", model_path="model", outdir="out")
        assert "300 characters" in tools.refusal("spark_inference_envelope", model_size="7" * 10**6)
        found = tools("ask_second_brain", query="kiln")
        assert (found["skipped"], found["sources"][0]["path"]) == (["endless.md is over 4 MiB"], "deep.md")
