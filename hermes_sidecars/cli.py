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

    return [asdict(result) for result in run_checks(arguments.role, arguments.live, arguments.wait, arguments.own)]


def mask(_: argparse.Namespace) -> None:
    from hermes_sidecars.vault import delivered

    sys.stdout.write(delivered.mask(sys.stdin.read()))


def enrol(_: argparse.Namespace) -> None:
    from hermes_sidecars.vault import sync

    sync.enrol(json.load(sys.stdin))
    sync.sync()


def sync(arguments: argparse.Namespace) -> object:
    from hermes_sidecars.agent import gateway
    from hermes_sidecars.vault import sync

    changed = sync.sync()
    restarting = gateway.STARTED.exists() and gateway.refresh()
    return {"changed": changed, "restarting": restarting} if changed or restarting or arguments.report else None


def vault(arguments: argparse.Namespace) -> object:
    from hermes_sidecars.vault import grants, server

    if step := {"prepare": server.prepare, "open": server.open_up}.get(arguments.verb):
        return step()
    with server.as_root() as session:
        value = json.load(sys.stdin) if arguments.verb == "set" else ""
        return grants.perform(session, arguments.verb, arguments.name, value)


def brain(arguments: argparse.Namespace) -> object:
    from hermes_sidecars import bakeoff
    from hermes_sidecars.router import remote

    if arguments.verb == "bakeoff":
        return bakeoff.run(arguments.names)
    if arguments.verb == "show":
        return remote.call("/brain")
    return remote.call(f"/brain/{arguments.verb}", {"model": next(iter(arguments.names), None)})


def loader(_: argparse.Namespace) -> None:
    from hermes_sidecars import loader

    loader.serve()


def drain(arguments: argparse.Namespace) -> None:
    from hermes_sidecars import loader

    loader.drain(arguments.url)


def operate(_: argparse.Namespace) -> None:
    from hermes_sidecars.operations import helper

    helper.serve()


def watch(_: argparse.Namespace) -> None:
    from hermes_sidecars.operations import rotation

    rotation.watch()


def wiki(arguments: argparse.Namespace) -> object:
    from hermes_sidecars.wiki import upkeep

    if arguments.verb == "lint":
        return upkeep.as_shell("lint")
    upkeep.run(arguments.verb, *arguments.where)
    return None


def fabric(_: argparse.Namespace) -> object:
    from hermes_sidecars.agent import fabric

    return fabric.converse(json.load(sys.stdin))


def egress(_: argparse.Namespace) -> object:
    from hermes_sidecars import egress

    return egress.report()


def splunk(_: argparse.Namespace) -> None:
    from hermes_sidecars.splunk import renewal

    renewal.run()


def holds(arguments: argparse.Namespace) -> object:
    from hermes_sidecars.vault import sync

    return sync.holds(arguments.path)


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
    checking.add_argument("--own", action="store_true", help="only those that a play can put right")
    checking.add_argument("--wait", type=float, default=0, metavar="SECONDS")
    command(mask, "copy standard input, hiding secrets")
    command(enrol, "take the login that `vault invite` printed, on standard input")
    syncing = command(sync, "bring this host's secrets from Vault")
    syncing.add_argument("--report", action="store_true", help="print a result even if nothing changed")
    on_router = command(brain, "on the router's host: see the alias, or move it")
    on_router.add_argument("verb", choices=["show", "sync", "use", "auto", "pause", "bakeoff"])
    on_router.add_argument("names", nargs="*")
    command(loader, "on a GPU host: start and stop models for the router")
    command(drain, "wait until a model has nothing to finish").add_argument("url")
    command(operate, "on an agent's host: answer one admin's request, from the gateway")
    command(watch, "tell the home channel of a failed rotation")
    command(fabric, "run the turns on standard input in NeMo Fabric")
    command(egress, "what the agent's users may reach, and what they were refused")
    command(splunk, "on the ops host: renew Splunk's token, if it is due")
    command(holds, "whether Vault has a value at a path").add_argument("path")
    on_wiki = command(wiki, "lint the wiki, post what the lint finds, or mirror it")
    on_wiki.add_argument("verb", choices=["lint", "nightly", "mirror"])
    on_wiki.add_argument("where", nargs="*", help="the mirror's URL, and its token's path in Vault")
    on_vault = command(vault, "on Vault's host: run it, invite a host, list or set secrets")
    on_vault.add_argument("verb", choices=["prepare", "open", "invite", "list", "set", "token", "revoke"])
    on_vault.add_argument("name", nargs="?")

    def run() -> None:
        arguments = parser.parse_args()
        if (result := arguments.function(arguments)) is not None:
            print(json.dumps(result))

    exit_with(run)
