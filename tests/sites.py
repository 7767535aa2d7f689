"""A site, driven as its operator would: through the hermesctl command."""

import json
import os
import shlex
import socket
import subprocess
import sys
import time
from pathlib import Path

import yaml

from hermesctl import ssh
from hermesctl.commands.agent import GATE_TOOL
from hermesctl.paths import BACKUPS
from hermesctl.site import Site
from tests.standins.model import script

ROOT = Path(__file__).parents[1]
BIN = Path(sys.executable).parent
SUDO = ["sudo"] if os.geteuid() else []
# llama.cpp's threads wait for each other, so beside other suites two are much slower than one.
ONE_CORE = {"OMP_THREAD_LIMIT": "1", "OMP_NUM_THREADS": "1"}
USE_ONE_CORE = (
    f"echo DefaultEnvironment={' '.join(map('='.join, ONE_CORE.items()))} >> /etc/systemd/system.conf"
    "; systemctl daemon-reload"
)
CAPPED = ["prlimit", f"--data={1 << 30}", "--cpu=15"]
# Limits that only end a broken test. With four suites on two cores, a real model gets a fraction of one.
PATIENCE, REAL_MODEL = 300, 1200


def eventually(condition, seconds=PATIENCE, every=0.2):
    """A look that is costly is made less often, since other suites share the machine."""
    deadline = (looked := time.monotonic()) + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(max(every, min(2 * (time.monotonic() - looked), 3)))
        looked = time.monotonic()
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


class Operator:
    def __init__(self, folder, hermesctl=BIN / "hermesctl", env=None):
        self.folder = Path(folder)
        self.command = [str(hermesctl), "--site", str(folder)]
        self.env = {**os.environ, **(env or {})}

    def attempt(self, *arguments, stdin=""):
        data = stdin.encode() if isinstance(stdin, str) else stdin
        result = subprocess.run([*self.command, *map(str, arguments)], input=data, capture_output=True, env=self.env)
        result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
        assert arguments[0] == "ssh" or "Traceback" not in result.stderr, result.stderr
        return result

    def __call__(self, *arguments, stdin="", code=0):
        result = self.attempt(*arguments, stdin=stdin)
        assert result.returncode == code, result.stdout + result.stderr
        return result.stdout

    def typed(self, line, mine=None, more="", stdin="", answer=None, code=0):
        """A line of the docs, word for word, in a shell in the checkout. `mine` has what a reader would replace.

        With an `answer`, it is at a terminal. Returns its output or, if it is to fail, its error.
        """
        for theirs, value in {**(mine or {}), "--site mine": self.folder}.items():
            line = line.replace(theirs, "--site " * (theirs == "--site mine") + shlex.quote(str(value)))
        env = self.env | {"HERMESCTL_SITE": str(self.folder), "ANSIBLE_INVENTORY": str(self.folder)}
        keyboard, terminal = os.openpty()
        os.write(keyboard, f"{answer}\n".encode())
        given = {"stdin": terminal} if answer else {"input": stdin}
        command = ["bash", "-o", "pipefail", "-c", f"{line} {more}"]
        result = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, **given)
        os.close(keyboard), os.close(terminal)
        assert (result.returncode, "Traceback" in result.stderr) == (code, False), result.stdout + result.stderr
        return result.stderr if code == 1 else result.stdout

    def refusal(self, *arguments, stdin=""):
        result = self.attempt(*arguments, stdin=stdin)
        assert result.returncode == 1, result.stdout + result.stderr
        return result.stderr

    def json(self, *arguments, code=0):
        return json.loads(self(*arguments, "--json", code=code))

    def on(self, host, line, stdin=""):
        """As `hermesctl ssh` would, without its start."""
        site, data = Site(self.folder), stdin.encode() if isinstance(stdin, str) else stdin
        command = [*ssh.command(site, host), ssh.as_root(site, host, line)]
        result = subprocess.run(command, input=data, capture_output=True, env=self.env)
        assert result.returncode == 0, (result.stdout + result.stderr).decode()
        return result.stdout.decode().strip()

    def pid(self, host, unit):
        return int(self.on(host, f"systemctl show --value -p MainPID {unit}"))

    def checks(self):
        report = json.loads(self.attempt("status", "--json").stdout)
        return {(check["host"], check["name"]): check for check in report["checks"]}

    def healthy(self):
        return self.attempt("status").returncode == 0

    def results(self, model, *calls):
        """Run a turn in which a scripted model makes these calls, and return what it was told of each."""
        marker = f"turn {len(model.requests)} done"
        self("ask", script(*({"call": name, "with": arguments} for name, arguments in calls), {"say": marker}))
        rows = [row["content"] for row in model.asked(marker)[-1].body["messages"] if row["role"] == "tool"]
        replies = [json.JSONDecoder().raw_decode(row, row.find("{"))[0] for row in rows]
        return [reply.get("structuredContent", reply) for reply in replies]

    def gate(self, model, gguf, *options):
        """With a scripted brain, and a real but short measurement."""
        measure = {"call": GATE_TOOL, "with": {"gguf_path": str(gguf), "n_gen": 2, "n_prompt": 2}}
        model.standing["Measure the"] = [measure, {"quote": r"[\d.]+ tokens per second for prompt.*? for generation"}]
        return self.json("gate", "--gguf", gguf, *options)

    def recall(self, question):
        """What the agent's Hindsight has on it."""
        url = "127.0.0.1:8040/v1/default/banks/hermes/memories/recall"
        line = f'. /var/lib/hermes/home/.env; curl -s --oauth2-bearer "$HINDSIGHT_API_KEY" --json @- {url}'
        found = json.loads(self.on("hermes", line, json.dumps({"query": question})))
        return " ".join(result["text"] for result in found.get("results", []))

    def hold(self):
        """Or the watchdogs would undo what the tests do."""
        for host in self.state["hosts"]:
            self.on(host, "hermes-host hold 120")

    def remove(self):
        """With its backups, which `destroy` never takes."""
        self("destroy", "--yes", "--data")
        for mark in BACKUPS.glob("*.site"):
            if mark.read_text() == str(self.folder.resolve()):
                subprocess.run([*SUDO, "rm", "-r", mark, mark.with_suffix("")], check=True)

    def configure(self, **settings):
        (self.folder / "group_vars").mkdir(exist_ok=True)
        (self.folder / "group_vars/all.yml").write_text(yaml.safe_dump(settings, sort_keys=False))

    def playbook(self, *options):
        command = [BIN / "ansible-playbook", "-i", self.folder, "site.yml", *options]
        # As typed in a checkout: without what Molecule sets for its own runs.
        env = {name: value for name, value in self.env.items() if not name.startswith("ANSIBLE_")}
        return subprocess.run(command, cwd=ROOT, env=env, input="", capture_output=True, text=True)

    @property
    def state(self):
        return json.loads((self.folder / ".state/site.json").read_text())
