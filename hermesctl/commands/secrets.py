"""secret set, secret list."""

import getpass
import json
import sys
from argparse import Namespace

from hermes_sidecars.errors import Problem
from hermes_sidecars.vault import dotenv
from hermesctl import play, ssh
from hermesctl.settings.access import agent_folder
from hermesctl.site import Site


def set_(site: Site, arguments: Namespace) -> None:
    name, agent = arguments.name, site.host_in("agents")
    if why := dotenv.refusal_of_name(name):
        raise Problem(f"{name.partition('=')[0]!r} {why}. The value comes from standard input or a prompt.")
    value = getpass.getpass(f"{name}: ") if sys.stdin.isatty() else as_typed(sys.stdin.buffer.read(1 << 20))
    if why := dotenv.refusal_of_value(name, value):
        raise Problem(f"the value of {name} {why}.")
    path = f"{agent_folder(agent)}/{name}"
    ssh.ask(site, site.host_in("vault_servers"), "hermes-host", "vault", "set", path, stdin=json.dumps(value))
    if name in _declared(site, agent):
        print(f"{name} is in Vault. The agent has it within a minute, or once its running turns end.")
    else:
        print(f"{name} is in Vault. For the agent to get it, add it to hermes_agent_secrets and run: {site.command('up')}")


def list_(site: Site, arguments: Namespace) -> None:
    agent = site.host_in("agents")
    stored = ssh.ask(site, site.host_in("vault_servers"), "hermes-host", "vault", "list", agent_folder(agent))
    declared = _declared(site, agent)
    rows = [{"name": n, "set": n in stored, "declared": n in declared} for n in sorted({*stored, *declared})]
    if arguments.json:
        print(json.dumps({"secrets": rows}, indent=2))
        return
    for row in rows:
        lack = "  (no value yet)" if not row["set"] else "" if row["declared"] else "  (not in hermes_agent_secrets)"
        print(f"{row['name']}{lack}")


def as_typed(data: bytes) -> str:
    """A single line loses the line end that `echo` or an editor gave it. Anything longer is kept whole."""
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Problem("the value isn't UTF-8 text. Save it as UTF-8, or encode it with base64.") from None
    line = text.removesuffix("\r\n") if text.endswith("\r\n") else text.removesuffix("\n")
    return text if "\n" in line else line


def _declared(site: Site, agent: str) -> list[str]:
    return [name for plan in play.plans(site) if plan.host == agent for name in plan.own.values["hermes_agent_secrets"]]
