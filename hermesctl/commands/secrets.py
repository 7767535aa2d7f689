"""secret set, secret list."""

import getpass
import json
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from hermes_sidecars import backups, splunk, watch
from hermes_sidecars.errors import Problem
from hermes_sidecars.vault import dotenv
from hermesctl import play, ssh, vault
from hermesctl.settings import ops, reach
from hermesctl.settings.access import BRAIN_FOLDER, CONTEXT7_KEY, agent_folder, deputy
from hermesctl.site import Site


@dataclass(frozen=True)
class Reader:
    """A host that wants some of the secrets of one of Vault's folders."""

    host: str
    folder: str
    names: Sequence[str]
    then: str = "on its way. A gateway takes it up once its running turns end"
    wakes: str | None = None
    """A unit that would otherwise wait for its timer."""
    optional: bool = False

    @classmethod
    def of(cls, host: str, path: str, **more: Any) -> Reader:
        folder, _, name = path.rpartition("/")
        return cls(host, folder, [name], **more)


_PATHS = CONTEXT7_KEY, splunk.PASSWORD, watch.WEBHOOK, f"ops/{backups.SSH_KEY}"
_SHARED = {name: folder for folder, _, name in (path.rpartition("/") for path in _PATHS)}
"""These have one place, whether or not anything reads them yet."""


def set_(site: Site, arguments: Namespace) -> None:
    name, up = arguments.name, site.command("up")
    if why := dotenv.refusal_of_name(name):
        raise Problem(f"{name.partition('=')[0]!r} {why}. The value comes from standard input or a prompt.")
    site.host_in("agents")
    agents = [site.agent(arguments.host)] if arguments.host else list(site.hosts("agents"))
    readers = [reader for reader in _readers(site) if name in reader.names and arguments.host in (None, reader.host)]
    unread = [_SHARED[name]] if name in _SHARED else [agent_folder(host) for host in agents]
    folders = {reader.folder for reader in readers} or set(unread)
    if sum(folder.startswith(agent_folder("")) for folder in folders) > 1:
        raise Problem(f"each agent has its own secrets. Say whose this is, with --host: {', '.join(agents)}")
    value = dotenv.trimmed(name, typed(name))
    if why := dotenv.refusal_of_value(name, value):
        raise Problem(f"the value of {name} {why}.")

    for folder in folders:
        vault.perform(site, "set", f"{folder}/{name}", value)
    for reader in readers:
        with suppress(Problem):  # Its timers will see to it.
            ssh.ask(site, reader.host, "hermes-host", "sync", "--report", *filter(None, [reader.wakes]))
    if readers:
        print(f"{name} is in Vault, and {readers[0].then}.")
    elif name in _SHARED or name in reach.STRONG:
        print(f"{name} is in Vault. To put it to use, see that its settings are there, and run: {up}")
    else:
        print(f"{name} is in Vault. For the agent to get it, add it to hermes_agent_secrets and run: {up}")


def list_(site: Site, arguments: Namespace) -> None:
    readers, rows = _readers(site), []
    for host, folder in dict.fromkeys((reader.host, reader.folder) for reader in readers):
        stored = [name for name in vault.perform(site, "list", folder) if not name.endswith("/")]
        wanted = {n: r.optional for r in readers if (r.host, r.folder) == (host, folder) for n in r.names}
        for name in sorted({*stored, *(name for name, optional in wanted.items() if not optional)}):
            rows.append({"name": name, "host": host, "set": name in stored, "declared": name in wanted})
    if arguments.json:
        print(json.dumps({"secrets": rows}, indent=2))
        return
    for row in rows:
        note = "no value yet" if not row["set"] else f"for {row['host']}" if row["declared"] else "not in the settings"
        print(f"{row['name']}  ({note})")


def typed(prompt: str) -> str:
    if sys.stdin.isatty():
        return getpass.getpass(f"{prompt}: ")
    if len(data := sys.stdin.buffer.read(2 * dotenv.MAX_VALUE_BYTES)) == 2 * dotenv.MAX_VALUE_BYTES:
        raise Problem(f"the value is longer than {dotenv.MAX_VALUE_BYTES >> 10} KiB")
    return as_typed(data)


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
    values, readers = plans[0].shared.values, []
    for plan in plans:
        if plan.agent:
            names = plan.agent.secrets + reach.strong_secrets(plan.own.values)
            readers.append(Reader(plan.host, agent_folder(plan.host), names))
            then = f"is sent to Context7 after the next `{site.command('up')}`"
            readers += [Reader.of(plan.host, CONTEXT7_KEY, then=then)] * plan.own.values["context7_enabled"]
    readers.append(Reader(site.host_in("routers"), BRAIN_FOLDER, plans[0].brain.api_keys, "in use"))
    readers += [Reader(site.ops_host, "ops", values[ops.SECRETS], "in use")] * bool(values[ops.SECRETS])
    if values["splunk_url"]:
        readers.append(Reader.of(site.ops_host, splunk.PASSWORD, then="in use", wakes="hermes-splunk.service"))
    alerting = filter(None, [site.ops_host, deputy(plans[0].inventory)])
    return readers + [Reader.of(host, watch.WEBHOOK, then="in use", optional=True) for host in alerting]
