"""Programs and a model that only tests need. They are kept between runs."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager

import gguf
import jinja2
from huggingface_hub import snapshot_download

from hermes_sidecars.files import drafted, locked
from hermesctl.paths import USER_CACHE
from hermesctl.store import conda
from tests.sites import eventually, free_port

PEERS = USER_CACHE / "peers"
CALLS = """{{ if .ToolCalls }}{{ range .ToolCalls }}<tool_call>
{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}
</tool_call>{{ end }}{{ end }}"""


def small_model():
    return snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct", revision="12fd25f77366fa6b3b4b768ec3050bf629380bac")


def program(name, version, command=None):
    with locked(PEERS / "lock"):
        if not (prefix := PEERS / f"{name}-{version.split()[0]}").exists():
            with drafted(prefix) as draft:
                conda.install(conda.solve([f"{name} =={version}"]), draft, prefix, PEERS / "conda")
    return prefix / "bin" / (command or name)


class Ollama:
    def __init__(self, home, host="127.0.0.1"):
        self.home, self.program, self.url = home, program("ollama", "0.24.0 cpu*"), f"http://{host}:{free_port()}"
        self.env = {**os.environ, "HOME": str(home), "OLLAMA_HOST": self.url, "OLLAMA_NO_CLOUD": "1"}

    @contextmanager
    def serving(self, **settings):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([self.program, "serve"], env=self.env | settings, **quiet) as server:
            try:
                eventually(lambda: not subprocess.call([self.program, "list"], env=self.env, **quiet))
                yield self.url
            finally:
                server.terminate()

    def add(self, name, granite):
        reader = gguf.GGUFReader(shutil.copy(granite, self.home / "model.gguf"), "r+")
        reader.fields["granite.context_length"].parts[-1][0] = 65536  # It never loads more than the file claims.
        reader.data.flush()
        recipe = f'FROM ./model.gguf\nPARAMETER num_thread 1\nTEMPLATE """{_go_template(reader)}"""\n'
        (self.home / "Modelfile").write_text(recipe)
        subprocess.run([self.program, "create", name], cwd=self.home, env=self.env, check=True, capture_output=True)


def _go_template(reader):
    """Ollama doesn't read a GGUF's Jinja template, so that is rendered, and cut up into a Go one."""
    turns = [{"role": role, "content": f"@{role}@"} for role in ("system", "user", "assistant", "tool")]
    (environment := jinja2.Environment()).filters["tojson"] = json.dumps  # Jinja's own is for HTML.
    jinja = environment.from_string(reader.fields["tokenizer.chat_template"].contents())
    text = jinja.render(messages=turns, tools=["TOOLS"], add_generation_prompt=True)
    system, user, assistant, tool, opening = (
        f"<|start_of_role|>{part}" for part in text.split("<|start_of_role|>")[1:]
    )
    system = system.replace("@system@\n\n", "{{ if .System }}{{ .System }}\n\n{{ end }}")
    cases = {"user": user, "assistant": assistant.replace("@assistant@", f"@assistant@{CALLS}"), "tool": tool}
    each = "".join(
        f'{{{{ if eq .Role "{r}" }}}}{t.replace(f"@{r}@", "{{ .Content }}")}{{{{ end }}}}' for r, t in cases.items()
    )
    tools = "{{ range $n, $tool := .Tools }}{{ if $n }}\n{{ end }}{{ json $tool }}{{ end }}"
    return system.replace('"TOOLS"', tools) + f"{{{{ range .Messages }}}}{each}{{{{ end }}}}{opening}"
