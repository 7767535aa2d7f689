"""The router in front of the real Ollama, with the starter model."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import gguf
import jinja2
import pytest

from hermesctl.paths import USER_CACHE
from hermesctl.store import conda
from tests.routers import Router, chat, post
from tests.sites import eventually, free_port

CALLS = """{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>{{ end }}"""


def go_template(reader):
    """Ollama doesn't read a GGUF's Jinja template, so that is rendered around the placeholders of a Go one."""
    messages = [{"role": "user", "content": "{{ range .Messages }}{{ .Content }}" + CALLS + "{{ end }}"}]
    jinja = jinja2.Template(reader.fields["tokenizer.chat_template"].contents())
    text = jinja.render(messages=messages, tools=["TOOLS"], add_generation_prompt=True)
    return text.replace('"TOOLS"', "{{ range .Tools }}{{ json . }}{{ end }}")


@pytest.fixture(scope="module")
def ollama(plan, tmp_path_factory):
    home, prefix = tmp_path_factory.mktemp("ollama"), USER_CACHE / "peers/ollama-0.24.0"
    if not (prefix / "bin/ollama").exists():
        conda.install(conda.solve(["ollama ==0.24.0 cpu*"], ""), prefix, prefix, USER_CACHE / "peers/conda")
    address = f"127.0.0.1:{free_port()}"
    env = {**os.environ, "HOME": str(home), "OLLAMA_HOST": address, "OLLAMA_NO_CLOUD": "1"}

    @contextmanager
    def serving(**settings):
        with subprocess.Popen(
            [prefix / "bin/ollama", "serve"], env=env | settings, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as server:
            try:
                eventually(
                    lambda: not subprocess.run([prefix / "bin/ollama", "list"], env=env, capture_output=True).returncode
                )
                yield f"http://{address}"
            finally:
                server.terminate()

    with serving():
        for name, model in plan.brain.models.items():
            if model.is_chat:  # Ollama never loads more context than the file claims.
                reader = gguf.GGUFReader(shutil.copy(model.gguf, home / "model.gguf"), "r+")
                reader.fields["granite.context_length"].parts[-1][0] = 65536
                reader.data.flush()
                (home / "Modelfile").write_text(f'FROM ./model.gguf\nTEMPLATE """{go_template(reader)}"""\n')
                subprocess.run(
                    [prefix / "bin/ollama", "create", name], cwd=home, env=env, check=True, capture_output=True
                )
    return serving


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
