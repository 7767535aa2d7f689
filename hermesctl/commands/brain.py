"""brain show, use, auto, pause, key, bakeoff."""

import json
import re
from argparse import Namespace
from typing import Any

from hermes_sidecars.errors import Problem
from hermes_sidecars.router.config import ADMIN
from hermesctl import ssh, vault
from hermesctl.progress import step
from hermesctl.site import Site

BAR = 30


def show(site: Site, arguments: Namespace) -> int:
    return _report(site, _router(site, "show"), arguments.json, must_be_well=False)


def use(site: Site, arguments: Namespace) -> int:
    with step(f"Prove {arguments.name}, and give it the alias"):
        brain = _router(site, "use", arguments.name)
    return _report(site, brain, arguments.json)


def auto(site: Site, arguments: Namespace) -> int:
    with step("Return to the schedule"):
        brain = _router(site, "auto")
    return _report(site, brain, arguments.json)


def pause(site: Site, arguments: Namespace) -> int:
    with step("Let running requests finish, and unload the models"):
        brain = _router(site, "pause")
    return _report(site, brain, arguments.json)


def key(site: Site, arguments: Namespace) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][\w-]{0,63}", arguments.name, re.ASCII) or arguments.name == ADMIN:
        raise Problem(f"{arguments.name!r} can't be a client's name. Use letters, digits, - and _, and not {ADMIN}.")
    if arguments.revoke and arguments.name in site.hosts("agents"):
        raise Problem(f"{arguments.name} is an agent, and would be left without a brain")
    verb = "revoke" if arguments.revoke else "token"
    token = vault.perform(site, verb, f"tokens/router/{arguments.name}")
    ssh.ask(site, site.host_in("routers"), "hermes-host", "sync", "--report")
    print(f"{arguments.name}'s token no longer works." if arguments.revoke else token)


def bakeoff(site: Site, arguments: Namespace) -> None:
    with step("Give each model the tool-calling tasks") as detail:
        command = "hermes-host", "brain", "bakeoff", "--", *arguments.names
        report = ssh.ask(site, site.host_in("routers"), *command, progress=detail)
    if arguments.json:
        print(json.dumps(report, indent=2))
        return
    rows, width = report["results"], max(len(row["model"]) for row in [*report["results"], {"model": "model"}])
    print(f"{'model':{width}}  correct  format errors  median")
    for row in rows:
        correct = f"{row['correct']}/{row['tasks']}"
        print(f"{row['model']:{width}}  {correct:>7}  {row['format_errors']:13}  {row['median_seconds']:4.1f} s")
    scales = {"correct": rows[0]["tasks"], "median_seconds": max(row["median_seconds"] for row in rows) or 1}
    for title, (column, scale) in zip(("Correct", "Time per task"), scales.items(), strict=True):
        print(f"\n{title}")
        for row in rows:
            print(f"{row['model']:{width}}  {'█' * round(BAR * row[column] / scale):·<{BAR}}")
    for name, why in report["failures"].items():
        print(f"\n{name} didn't finish: {why}")
    kept = report["winner"] == report["incumbent"]
    print(
        f"\nbest {'stays' if kept else 'is now'} {report['winner']}" + (": none beat it beyond noise." if kept else ".")
    )


def _router(site: Site, verb: str, *names: str) -> dict[str, Any]:
    return dict(ssh.ask(site, site.host_in("routers"), "hermes-host", "brain", verb, "--", *names))


def _report(site: Site, brain: dict[str, Any], as_json: bool, must_be_well: bool = True) -> int:
    if as_json:
        print(json.dumps(brain, indent=2))
    else:
        undo = f"until `{site.command('brain auto')}`"
        modes = {"auto": "by the schedule", "manual": f"by your choice, {undo}", "paused": f"paused {undo}"}
        print(f"{brain['alias']} is {brain['model'] or 'no model'}, {modes[brain['mode']]}")
        print(f"  url       {brain['url']}")
        print(f"  models    {', '.join(brain['models'])} (best: {brain['best']})")
        print(f"  schedule  {', '.join('{at} {model}'.format(**phase) for phase in brain['schedule'])} (UTC)")
        for label in "lane", "trouble":
            if brain[label]:
                print(f"  {label:9} {brain[label]}")
    if must_be_well and brain["trouble"]:
        raise Problem(brain["trouble"])
    return 0
