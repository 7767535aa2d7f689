"""Turn a Linux box or a Proxmox cluster into a standing, private Hermes Agent, and keep it so."""

import argparse
import importlib
import sys
from pathlib import Path
from typing import NoReturn

from hermes_sidecars.errors import Problem, exit_with
from hermesctl.paths import COMMAND
lazy from hermesctl.site import Site, default_folder

SITELESS = "lifecycle.init", "backups.restore", "editors.completion", "editors.schema"


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Problem(f"{message}\n{self.format_usage().strip()}")  # argparse would exit 2, which means drift.


def parser() -> argparse.ArgumentParser:
    top = Parser(prog=COMMAND, description=__doc__)
    top.add_argument("--site", type=Path, metavar="DIR", help="the site's folder (or set HERMESCTL_SITE)")
    commands = top.add_subparsers(required=True, metavar="COMMAND")

    def command(
        handler: str, summary: str, under: argparse._SubParsersAction[Parser] = commands, json: bool = False
    ) -> Parser:
        """`handler` is MODULE.FUNCTION in hermesctl.commands. Nothing is imported until it is chosen."""
        added = under.add_parser(handler.rpartition(".")[2].rstrip("_"), help=summary, description=summary)
        added.set_defaults(handler=handler)
        added.add_argument("--site", type=Path, default=argparse.SUPPRESS, help=argparse.SUPPRESS)
        if json:
            added.add_argument("--json", action="store_true", help="print the result as JSON")
        return added

    init = command("lifecycle.init", "start a site")
    init.add_argument("--provider", choices=["local", "proxmox", "ssh"], default="local")
    init.add_argument("--model-url", metavar="URL", help="use a server that exists already, and no GPU host")
    init.add_argument("--model", metavar="NAME", help="which of its models (default: its first)")
    init.add_argument("--api-key", metavar="NAME", help="the name of the secret that will hold its API key")
    command("lifecycle.check", "validate the settings, without touching a host")
    up = command("lifecycle.up", "make the hosts and bring them to what the settings say")
    up.add_argument("--hosts-only", action="store_true", help="leave the rest to ansible-playbook")
    command("lifecycle.down", "stop the hosts")
    destroy = command("lifecycle.destroy", "remove the hosts, keeping the agent's and Vault's data")
    destroy.add_argument("--yes", action="store_true", help="don't ask")
    destroy.add_argument("--data", action="store_true", help="delete that data too")
    destroy.add_argument("--host", help="only this one")
    destroy.add_argument("--purge", action="store_true", help="delete the programs and models that sites share")

    status = command("health.status", "run the health checks; exit 0 only if all pass", json=True)
    status.add_argument("--live", action="store_true", help="also run those that occupy the model")
    command("health.drift", "show what differs from the settings; exit 2 if anything does", json=True)

    command("health.metrics", "print a Prometheus job that scrapes those checks, with its token")

    backup = command("backups.backup", "back up now, and prove it; or list the backups, or print their key", json=True)
    backup.add_argument("verb", nargs="?", choices=["list", "key"])
    restore = command("backups.restore", "bring back the agent and its secrets, saving what they replace")
    restore.add_argument("id", nargs="?", metavar="ID", help="from `backup list` (default: the newest that was proved)")
    for reading in backup, restore:
        reading.add_argument("--repository", metavar="PLACE", help="a restic repository, if not the site's own")
    upgrade = command("upgrade.upgrade", "move to another Hermes, and roll back if it fails")
    upgrade.add_argument(
        "version", nargs="?", help="on PyPI (default: its newest), or a git URL@REVISION or PATH@REVISION"
    )
    upgrade.add_argument("--host", help="only this agent")
    adopt = command("adopt.adopt", "take over a hand-installed Hermes, showing the plan first")
    adopt.add_argument("home", type=Path, metavar="DIR", help="its home, like ~/.hermes")
    for asking in restore, adopt:
        asking.add_argument("--yes", action="store_true", help="don't ask")

    ask = command("agent.ask", "one turn with the agent", json=True)
    ask.add_argument("text", nargs="+", metavar="TEXT", help="or - to read it from standard input")
    ask.add_argument("--fabric", action="store_true", help="in one NeMo Fabric runtime, with each TEXT as a turn")
    chat = command("agent.chat", "talk to the agent in Hermes's terminal UI")
    gate = command("agent.gate", "prove that the agent can measure a model through fieldkit", json=True)
    gate.add_argument("--gguf", metavar="PATH", help="a file on the GPU host (default: the smallest model)")
    wiki = commands.add_parser("wiki", help="the agent's wiki").add_subparsers(required=True)
    lint = command("wiki.lint", "check it; exit 2 if anything is wrong", wiki, json=True)
    lint.add_argument("folder", nargs="?", type=Path, metavar="DIR", help="a wiki on this machine instead")
    egress = command("egress.egress", "what the agent may reach, and what it was lately refused", json=True)
    for talking in ask, chat, gate, lint, egress, adopt:
        talking.add_argument("--host", help="which agent (default: the first in hosts.yml)")

    brain = commands.add_parser("brain", help="the alias ai-default").add_subparsers(required=True)
    command("brain.show", "which model has it, and why", brain, json=True)
    command("brain.use", "give it to a model until `auto`", brain, json=True).add_argument("name")
    command("brain.auto", "follow the schedule", brain, json=True)
    command("brain.pause", "unload the models, to free the GPU", brain, json=True)
    key = command("brain.key", "print a client's token, making it if it is new", brain)
    key.add_argument("name")
    key.add_argument("--revoke", action="store_true", help="end it instead")
    bakeoff = command("brain.bakeoff", "test the models' tool calls, and choose `best`", brain, json=True)
    bakeoff.add_argument("names", nargs="*", metavar="NAME", help="the challengers (default: all)")

    ssh = command("hosts.ssh", "a root shell on a host, or one command")
    ssh.add_argument("host", metavar="HOST")
    ssh.add_argument("command", nargs=argparse.REMAINDER, metavar="-- CMD")
    logs = command("hosts.logs", "a host's journal")
    logs.add_argument("host", nargs="?", metavar="HOST", help="the agent's, unless given")
    logs.add_argument("unit", nargs="?", metavar="UNIT")
    logs.add_argument("-f", "--follow", action="store_true")
    logs.add_argument("-n", "--lines", type=int, default=100)

    secret = commands.add_parser("secret", help="the agent's secrets, in Vault").add_subparsers(required=True)
    set_ = command("secrets.set_", "store a value, from standard input or a prompt", secret)
    set_.add_argument("name")
    set_.add_argument("--host", help="which agent's, if several have one of that name")
    command("secrets.list_", "list the names", secret, json=True)

    state = commands.add_parser("state", help="share the site with another operator").add_subparsers(required=True)
    command("state.seal", "encrypt its id, key and hosts into a file for git", state)
    command("state.open_", "take them from that file", state)

    shell = command("editors.completion", "print a shell's completion script")
    shell.add_argument("shell", choices=["bash", "zsh"])
    command("editors.schema", "print a JSON Schema of the settings, for editors")
    return top


def _run() -> int | None:
    arguments = parser().parse_args(sys.argv[1:] or ["--help"])
    site = Site(arguments.site or default_folder())
    siteless = any(getattr(arguments, name, None) for name in ("folder", "repository"))
    if not site.exists and not siteless and arguments.handler not in SITELESS:
        raise Problem(f"{site.folder} is not a site: it has no hosts.yml. Run: {site.command('init')}")
    module, _, function = arguments.handler.partition(".")
    code: int | None = getattr(importlib.import_module(f"hermesctl.commands.{module}"), function)(site, arguments)
    return code


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    exit_with(_run)
