"""secret set, secret list."""

import getpass
import json
import sys
from argparse import Namespace
from contextlib import suppress
from typing import NamedTuple

from hermes_sidecars import backups, splunk, watch
from hermes_sidecars.errors import Problem
from hermes_sidecars.vault import dotenv
from hermesctl import play, ssh, vault
from hermesctl.settings import ops, reach
from hermesctl.settings.access import BRAIN_FOLDER, CONTEXT7_KEY, agent_folder, deputy
from hermesctl.site import Site


class Reader(NamedTuple):
    host: str
    folder: str
    names: list[str]

    @classmethod
    def of(cls, host: str, path: str) -> "Reader":
        folder, _, name = path.rpartition("/")
        return cls(host, folder, [name])


_PATHS = CONTEXT7_KEY, splunk.PASSWORD, watch.WEBHOOK, f"ops/{backups.SSH_KEY}"
_SHARED = {name: folder for folder, _, name in (path.rpartition("/") for path in _PATHS)}
"""These have one place, whether or not anything reads them yet."""


def set_(site: Site, arguments: Namespace) -> None:
    name = arguments.name
    site.host_in("agents")
    if why := dotenv.refusal_of_name(name):
        raise Problem(f"{name.partition('=')[0]!r} {why}. The value comes from standard input or a prompt.")
    agents = [site.agent(arguments.host)] if arguments.host else list(site.hosts("agents"))
    readers = [reader for reader in _readers(site) if name in reader.names and arguments.host in (None, reader.host)]
    unread = [_SHARED[name]] if name in _SHARED else [agent_folder(host) for host in agents]
    folders = {reader.folder for reader in readers} or set(unread)
    if sum(folder.startswith(agent_folder("")) for folder in folders) > 1:
        raise Problem(f"each agent has its own secrets. Say whose this is, with --host: {', '.join(agents)}")
    value = getpass.getpass(f"{name}: ") if sys.stdin.isatty() else as_typed(sys.stdin.buffer.read(1 << 20))
    if why := dotenv.refusal_of_value(name, value):
        raise Problem(f"the value of {name} {why}.")
    for folder in folders:
        vault.perform(site, "set", f"{folder}/{name}", value)
    for reader in readers:
        with suppress(Problem):  # Its timer will bring it.
            ssh.ask(site, reader.host, "hermes-host", "sync", "--report")
    if readers and name == "SPLUNK_ADMIN_PASSWORD":
        ssh.ask(site, readers[0].host, "sh", "-c", "systemctl start --no-block hermes-splunk; echo null")
    if readers and folders <= {"alerts", "ops"}:
        print(f"{name} is in Vault, and in use.")
    elif name in _SHARED or (name in reach.STRONG and not readers):
        print(f"{name} is in Vault. To put it to use, see that its settings are there, and run: {site.command('up')}")
    elif readers:
        print(f"{name} is in Vault, and on its way. A gateway takes it up once its running turns end.")
    else:
        print(
            f"{name} is in Vault. For the agent to get it, add it to hermes_agent_secrets and run: {site.command('up')}"
        )


def list_(site: Site, arguments: Namespace) -> None:
    rows = []
    for reader in _readers(site):
        stored = [name for name in vault.perform(site, "list", reader.folder) if not name.endswith("/")]
        for name in sorted({*stored, *(reader.names if reader.folder != "alerts" else ())}):
            rows.append({"name": name, "host": reader.host, "set": name in stored, "declared": name in reader.names})
    if arguments.json:
        print(json.dumps({"secrets": rows}, indent=2))
        return
    for row in rows:
        note = "no value yet" if not row["set"] else f"for {row['host']}" if row["declared"] else "not in the settings"
        print(f"{row['name']}  ({note})")


def as_typed(data: bytes) -> str:
    """A single line loses the line end that `echo` or an editor gave it. Anything longer is kept whole."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Problem("the value isn't UTF-8 text. Save it as UTF-8, or encode it with base64.") from None
    line = text.removesuffix("\r\n") if text.endswith("\r\n") else text.removesuffix("\n")
    return text if "\n" in line else line


def _readers(site: Site) -> list[Reader]:
    plans = play.plans(site)
    values, readers = plans[0].shared.values, [Reader(site.host_in("routers"), BRAIN_FOLDER, plans[0].brain.api_keys)]
    for plan in plans:
        if plan.agent:
            names = plan.agent.secrets + reach.strong_secrets(plan.own.values)
            readers.insert(-1, Reader(plan.host, agent_folder(plan.host), names))
    readers += [Reader.of(p.host, CONTEXT7_KEY) for p in plans if p.agent and p.own.values["context7_enabled"]]
    if kept := values[ops.SECRETS] + ["SPLUNK_ADMIN_PASSWORD"] * bool(values["splunk_url"]):
        readers.append(Reader(site.ops_host, "ops", kept))
    return readers + [Reader.of(host, watch.WEBHOOK) for host in (site.ops_host, deputy(plans[0].inventory)) if host]
