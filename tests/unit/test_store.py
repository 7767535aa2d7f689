"""Models from a hub of GGUF files, which only a stand-in can offer here."""

import subprocess
import sys
import textwrap

import pytest

from hermes_sidecars.files import drafted
from tests.ggufs import write_gguf
from tests.sites import ROOT
from tests.standins.hub import Hub

# In a process of its own, since huggingface_hub reads its endpoint on import.
FETCH = textwrap.dedent("""
    import sys
    from pathlib import Path
    from hermesctl import paths
    paths.MODELS, paths.DOWNLOADS, paths.USER_CACHE = (Path(sys.argv[1], name) for name in ("models", "dl", "cache"))
    from hermes_sidecars.errors import exit_with
    from hermesctl.store import models, survey
    source = survey.Source(*sys.argv[2:])
    exit_with(lambda: models.ensure(source, survey.survey(source), Path()))
""")


@pytest.fixture
def hub(tmp_path):
    whole = write_gguf(tmp_path / "whole.gguf").read_bytes()
    write_gguf(tmp_path / "m.gguf", split_max_tensors=1)
    parts = {f"BF16/m-BF16-{part.name[2:]}": part.read_bytes() for part in sorted(tmp_path.glob("m-*"))}
    with Hub({"org/m": {"m-q4_k_m.gguf": whole, "m-F16.gguf": whole, "mmproj-F16.gguf": b"x", **parts}}) as server:
        yield server


@pytest.fixture
def fetch(hub, tmp_path):
    def run(*source):
        env = {"HF_ENDPOINT": hub.root, "HF_HOME": str(tmp_path), "HF_HUB_DISABLE_XET": "1"}
        result = subprocess.run(
            [sys.executable, "-c", FETCH, tmp_path, *source], env=env, cwd=ROOT, capture_output=True
        )
        assert b"Traceback" not in result.stderr, result.stderr.decode()
        return result.stderr.decode(), sorted(file.name for file in tmp_path.glob("models/*/*.gguf"))

    return run


def test_only_the_wanted_quant_is_fetched_and_only_once(hub, fetch):
    assert fetch("org/m", "F16")[1] == ["model.gguf"]
    assert set(hub.downloads) == {"m-F16.gguf"}
    hub.stop()
    assert fetch("org/m", "F16") == ("", ["model.gguf"])


def test_a_split_model_keeps_its_parts_in_order(fetch):
    assert fetch("org/m", "BF16")[1] == ["model-00001-of-00002.gguf", "model-00002-of-00002.gguf"]


def test_a_damaged_download_leaves_nothing_and_the_next_run_finishes(hub, fetch):
    hub.corrupt = True
    error, files = fetch("org/m", "Q4_K_M")
    assert ("SHA256" in error, files) == (True, [])
    hub.corrupt = False
    assert fetch("org/m", "Q4_K_M")[1] == ["model.gguf"]


def test_an_unknown_quant_or_repository_says_what_there_is(fetch):
    assert "m-q4_k_m.gguf" in fetch("org/m", "Q2_K")[0]
    assert "HF_TOKEN" in fetch("org/private")[0]


def test_a_draft_gets_nothing_from_what_an_interrupted_run_left_writing(tmp_path):
    with pytest.raises(KeyboardInterrupt), drafted(tmp_path / "guest") as abandoned:
        raise KeyboardInterrupt
    abandoned.mkdir()
    with drafted(tmp_path / "guest") as draft:
        assert not abandoned.exists()
        abandoned.mkdir(exist_ok=True)
        (abandoned / "late").touch()
        (draft / "ours").touch()
    assert [file.name for file in (tmp_path / "guest").iterdir()] == ["ours"]
