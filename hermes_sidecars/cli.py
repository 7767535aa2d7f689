"""`hermes-host`: what the plays, the units and hermesctl call on a host. Results are JSON."""

import argparse
import json
import sys
from collections.abc import Callable
from dataclasses import asdict

from hermes_sidecars.errors import exit_with

Command = Callable[[argparse.Namespace], object]


def check(arguments: argparse.Namespace) -> object:
    from hermes_sidecars.health.checks import run_checks

    return [asdict(result) for result in run_checks(arguments.role, arguments.live, arguments.wait)]


def mask(_: argparse.Namespace) -> None:
    from hermes_sidecars.vault import delivered

    sys.stdout.write(delivered.mask(sys.stdin.read()))


def enrol(_: argparse.Namespace) -> None:
    from hermes_sidecars.vault import sync

    sync.enrol(json.load(sys.stdin))


def sync(_: argparse.Namespace) -> object:
    from hermes_sidecars.agent import gateway
    from hermes_sidecars.vault import sync

    changed = sync.sync()
    restarting = gateway.STARTED.exists() and gateway.refresh()
    return {"changed": changed, "restarting": restarting} if changed or restarting else None


def vault(arguments: argparse.Namespace) -> object:
    from hermes_sidecars.vault import server, session

    if arguments.verb in ("prepare", "open"):
        return server.prepare() if arguments.verb == "prepare" else server.open_up()
    if arguments.verb == "invite":
        return server.invite(arguments.name)
    with server.as_root() as client:
        if arguments.verb == "list":
            return session.names(client, arguments.name)
        session.write(client, arguments.name, json.load(sys.stdin))
        return arguments.name


def main() -> None:
    parser = argparse.ArgumentParser(prog="hermes-host", description=__doc__)
    commands = parser.add_subparsers(required=True)

    def command(function: Command, summary: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(function.__name__, help=summary)
        subparser.set_defaults(function=function)
        return subparser

    checking = command(check, "run this host's health checks")
    checking.add_argument("--role")
    checking.add_argument("--live", action="store_true", help="also those that occupy the model")
    checking.add_argument("--wait", type=float, default=0, metavar="SECONDS")
    command(mask, "copy standard input, hiding secrets")
    command(enrol, "take the login that `vault invite` printed, on standard input")
    command(sync, "bring this host's secrets from Vault")
    on_vault = command(vault, "on Vault's host: run it, invite a host, list or set secrets")
    on_vault.add_argument("verb", choices=["prepare", "open", "invite", "list", "set"])
    on_vault.add_argument("name", nargs="?")

    def run() -> None:
        arguments = parser.parse_args()
        if (result := arguments.function(arguments)) is not None:
            print(json.dumps(result))

    exit_with(run)
