"""`hermes-host`: what the plays, the units and hermesctl call on a host. Results are JSON."""

import argparse
import json
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from hermes_sidecars.errors import exit_with
from hermes_sidecars.files import locked, read_json, replace
lazy from hermes_sidecars import bakeoff, egress, loader, systemd
lazy from hermes_sidecars.agent import databases, fabric, gateway, tidy, upgrade, volume
lazy from hermes_sidecars.backups import client, shelf
lazy from hermes_sidecars.health.checks import run_checks
lazy from hermes_sidecars.operations import helper
lazy from hermes_sidecars.ops import CONFIG
lazy from hermes_sidecars.ops import server as ops_server
lazy from hermes_sidecars.router import remote
lazy from hermes_sidecars.splunk import renewal
lazy from hermes_sidecars.vault import delivered, grants, server, sync
lazy from hermes_sidecars.watch import watchdog
lazy from hermes_sidecars.watch.watchdog import Watchdog
lazy from hermes_sidecars.wiki import upkeep

Command = Callable[[argparse.Namespace], object]


def check(arguments: argparse.Namespace) -> object:
    results = run_checks(arguments.role, arguments.live, arguments.wait, arguments.own, arguments.starting)
    return [asdict(result) for result in results]


def mask(_: argparse.Namespace) -> None:
    sys.stdout.write(delivered.mask(sys.stdin.read()))


def enrol(_: argparse.Namespace) -> None:
    sync.enrol(json.load(sys.stdin))
    sync.sync()


def sync_(arguments: argparse.Namespace) -> object:
    changed = sync.sync()
    if arguments.units:
        systemd.order("start", *arguments.units)
    restarting = gateway.STARTED.exists() and gateway.refresh()
    return {"changed": changed, "restarting": restarting} if changed or restarting or arguments.report else None


def vault(arguments: argparse.Namespace) -> object:
    if step := {"prepare": server.prepare, "open": server.open_up}.get(arguments.verb):
        return step()
    with server.as_root() as session:
        value = json.load(sys.stdin) if arguments.verb in ("set", "load") else ""
        return grants.perform(session, arguments.verb, arguments.name, value)


def brain(arguments: argparse.Namespace) -> object:
    if arguments.verb == "bakeoff":
        return bakeoff.run(arguments.names)
    if arguments.verb == "show":
        return remote.call("/brain")
    return remote.call(f"/brain/{arguments.verb}", {"model": next(iter(arguments.names), None)})


def loader_(_: argparse.Namespace) -> None:
    loader.serve()


def drain(arguments: argparse.Namespace) -> None:
    loader.drain(arguments.url)


def operate(_: argparse.Namespace) -> None:
    helper.serve()


def watch(_: argparse.Namespace) -> None:
    Watchdog().run()


def hold(arguments: argparse.Namespace) -> None:
    watchdog.hold(arguments.minutes)


def ops(arguments: argparse.Namespace) -> object:
    kept = shelf.Shelf(read_json(CONFIG))
    match arguments.verb:
        case "serve":
            ops_server.serve()
        case "take-key":
            kept.take_key(sys.stdin.read().strip())
        case "export-key":
            kept.note("exported")
            return shelf.KEY.read_text().strip()
        case "take-site":
            replace(client.SITE_FILES, sys.stdin.read())
        case "restic":
            kept.hand_over(arguments.words)
    return True


def backup(arguments: argparse.Namespace) -> object:
    try:
        parts = client.back_up(arguments.due, arguments.why)
    finally:
        if CONFIG.exists() and not arguments.why:
            shelf.Shelf(read_json(CONFIG)).keep()
    return None if arguments.due and not parts else parts


def volume_(arguments: argparse.Namespace) -> object:
    match arguments.verb:
        case "stage":
            volume.stage(sys.stdin.buffer, arguments.bytes, arguments.hermes)
        case "commit":
            volume.commit()
        case "finish":
            with locked(volume.LOCK):
                volume.finish()
        case "tidy":
            tidy.tidy()
    return True


def cluster(arguments: argparse.Namespace) -> None:
    databases.make_cluster(arguments.folder)


def release(arguments: argparse.Namespace) -> object:
    if arguments.verb == "upgrade":
        upgrade.upgrade(json.load(sys.stdin))
        return None
    return upgrade.prepare(json.load(sys.stdin), dry=arguments.verb == "foresee")


def wiki(arguments: argparse.Namespace) -> object:
    if arguments.verb == "lint":
        return upkeep.as_shell("lint")
    upkeep.run(arguments.verb, *arguments.where)
    return None


def fabric_(_: argparse.Namespace) -> object:
    return fabric.converse(json.load(sys.stdin))


def egress_(_: argparse.Namespace) -> object:
    return egress.report()


def splunk(_: argparse.Namespace) -> None:
    renewal.run()


def holds(arguments: argparse.Namespace) -> object:
    return sync.holds(arguments.path)


def main() -> None:
    parser = argparse.ArgumentParser(prog="hermes-host", description=__doc__)
    commands = parser.add_subparsers(required=True)

    def command(function: Command, summary: str) -> argparse.ArgumentParser:
        subparser = commands.add_parser(function.__name__.removesuffix("_"), help=summary)
        subparser.set_defaults(function=function)
        return subparser

    checking = command(check, "run this host's health checks")
    checking.add_argument("--role")
    checking.add_argument("--live", action="store_true", help="also those that occupy the model")
    checking.add_argument("--own", action="store_true", help="only those that a play can put right")
    checking.add_argument("--wait", type=float, default=0, metavar="SECONDS")
    checking.add_argument("--starting", type=float, default=0, metavar="SECONDS", help="wait for units this young")
    command(mask, "copy standard input, hiding secrets")
    command(enrol, "take the login that `vault invite` printed, on standard input")
    syncing = command(sync_, "bring this host's secrets from Vault")
    syncing.add_argument("--report", action="store_true", help="print a result even if nothing changed")
    syncing.add_argument("units", nargs="*", metavar="UNIT", help="to start then")
    on_router = command(brain, "on the router's host: see the alias, or move it")
    on_router.add_argument("verb", choices=["show", "sync", "use", "auto", "pause", "bakeoff"])
    on_router.add_argument("names", nargs="*")
    command(loader_, "on a GPU host: start and stop models for the router")
    command(drain, "wait until a model has nothing to finish").add_argument("url")
    command(operate, "on an agent's host: answer one admin's request, from the gateway")
    command(watch, "be this host's watchdog")
    command(hold, "have the watchdog cure and tell nothing for a while").add_argument("minutes", type=float)
    on_ops = command(ops, "on the ops host: serve, handle the recovery key, or run restic on the backups")
    on_ops.add_argument("verb", choices=["serve", "take-key", "export-key", "take-site", "restic"])
    on_ops.add_argument("words", nargs=argparse.REMAINDER)
    backing = command(backup, "back up this host's parts, and prove them")
    backing.add_argument("--due", action="store_true", help="only those whose time has come")
    backing.add_argument("--why", default="", metavar="TAG", help="only save them, under this tag")
    on_volume = command(volume_, "on an agent's host: the steps of a restore, or the daily tidying")
    on_volume.add_argument("verb", choices=["stage", "commit", "finish", "tidy"])
    on_volume.add_argument("--bytes", type=int, default=0, help="the size of the archive on standard input")
    on_volume.add_argument("--hermes", metavar="VERSION", help="that is to open it")
    command(cluster, "make Hindsight's database, from a dump if there is one").add_argument("folder", type=Path)
    command(release, "move to the Hermes on standard input").add_argument(
        "verb", choices=["foresee", "prepare", "upgrade"]
    )
    command(fabric_, "run the turns on standard input in NeMo Fabric")
    command(egress_, "what the agent's users may reach, and what they were refused")
    command(splunk, "on the ops host: renew Splunk's token, if it is due")
    command(holds, "whether Vault has a value at a path").add_argument("path")
    on_wiki = command(wiki, "lint the wiki, post what the lint finds, or mirror it")
    on_wiki.add_argument("verb", choices=["lint", "nightly", "mirror"])
    on_wiki.add_argument("where", nargs="*", help="the mirror's URL, and its token's path in Vault")
    on_vault = command(vault, "on Vault's host: run it, invite a host, list or set secrets")
    on_vault.add_argument("verb", choices=["prepare", "open", "invite", "list", "set", "load", "token", "revoke"])
    on_vault.add_argument("name", nargs="?")

    def run() -> None:
        arguments = parser.parse_args()
        if (result := arguments.function(arguments)) is not None:
            print(json.dumps(result))

    exit_with(run)
