"""The router in front of the real Ollama, with the starter model."""

import pytest

from tests.programs import Ollama
from tests.routers import Router, chat, post
from tests.sites import eventually


@pytest.fixture(scope="module")
def ollama(plan, tmp_path_factory):
    server = Ollama(tmp_path_factory.mktemp("ollama"))
    with server.serving():
        for name in "quick", "large":
            server.add(name, plan.brain.models[name].gguf)
    return server.serving


def settings(url):
    return {
        "brain_models": {n: {"url": url, "model": n, "starter": True} for n in ("quick", "large")},
        "brain_swap": "always",
    }


def loaded(url):
    return [model["name"] for model in post(f"{url}/api/ps", None, "")[1]["models"]]


def test_a_context_that_would_cut_prompts_is_refused_with_the_remedy(ollama, tmp_path):
    with ollama() as url, Router(tmp_path, **settings(url)) as router:
        brain = router.show()
        assert brain["model"] is None
        assert "has 4096 tokens of context" in brain["trouble"]
        assert "OLLAMA_CONTEXT_LENGTH=64000" in brain["trouble"]


def test_a_flip_and_a_pause_load_and_unload_through_its_api(ollama, tmp_path):
    with ollama(OLLAMA_CONTEXT_LENGTH="64000") as url, Router(tmp_path, **settings(url)) as router:
        assert (router.show()["trouble"], loaded(url)) == (None, ["quick:latest"])
        assert router.tell("use", model="large")[0] == 200
        assert loaded(url) == ["large:latest"]
        assert router.ask(chat("Say hi.", max_tokens=2))[1]["model"] == "large"
        router.tell("pause")
        eventually(lambda: not loaded(url))
