"""status, drift, metrics."""

import json
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict
from typing import Any

lazy import yaml

from hermes_sidecars import ops
from hermes_sidecars.errors import Problem
from hermesctl import ssh
from hermesctl.groups import GROUPS
from hermesctl.site import Site
lazy from hermesctl import play, providers, vault

Check = dict[str, Any]
DRIFTED = 2


def status(site: Site, arguments: Namespace) -> int:
    checks = _checks(site, *(["--live"] if arguments.live else []))
    healthy = all(check["ok"] for check in checks)
    if arguments.json:
        print(json.dumps({"healthy": healthy, "checks": checks}, indent=2))
    else:
        show(checks)
        print("Healthy." if healthy else "Not healthy.")
    return 0 if healthy else 1


def drift(site: Site, arguments: Namespace) -> int:
    site.host_in("agents")
    changes = [play.Change(host, "Terraform", [what], "") for host, what in providers.drift(site)]
    changes += play.converge(site, "--check", "--diff")
    if arguments.json:
        print(json.dumps({"drift": bool(changes), "changes": [asdict(change) for change in changes]}, indent=2))
    else:
        for change in changes:
            print(*(f"{change.host}: {detail}" for detail in change.details or [change.task]), change.diff, sep="\n")
        print(f"To repair this: {site.command('up')}" if changes else "No drift.")
    return DRIFTED if changes else 0


def metrics(site: Site, _: Namespace) -> None:
    listener = ssh.ask(site, site.ops_host, "cat", str(ops.CONFIG))
    job: dict[str, Any] = {
        "job_name": f"hermes-{site.id}",
        "authorization": {"credentials": vault.perform(site, "token", ops.METRICS_TOKEN)},
    }
    job |= {"static_configs": [{"targets": [f"{listener['address']}:{listener['metrics_port']}"]}]}
    print(yaml.safe_dump({"scrape_configs": [job]}, sort_keys=False), end="")


def settled(site: Site) -> list[Check]:
    """The checks, once services that have just started have had a moment."""
    return _checks(site, "--wait=30")


def show(checks: list[Check]) -> None:
    hosts, names = (max(len(check[column]) for check in checks) for column in ("host", "name"))
    for check in checks:
        print(
            f"{'ok  ' if check['ok'] else 'FAIL'}  {check['host']:{hosts}}  {check['name']:{names}}  {check['detail']}"
        )


def _checks(site: Site, *options: str) -> list[Check]:
    def on(host: str) -> list[Check]:
        try:
            results = ssh.ask(site, host, "hermes-host", "check", *options)
        except Problem as problem:
            return [{"host": host, "name": "host", "ok": False, "detail": str(problem)}]
        # A role that never converged has declared no check, and must not pass for healthy.
        due = {role for group in site.hosts()[host]["groups"] for role in GROUPS[group].checked_roles}
        unset = {"ok": False, "detail": f"not set up. Run: {site.command('up')}"}
        results += [{"name": role, **unset} for role in sorted(due - {result["role"] for result in results})]
        return [{"host": host, **{key: result[key] for key in ("name", "ok", "detail")}} for result in results]

    site.host_in("agents")
    with ThreadPoolExecutor(32) as pool:
        return [check for checks in pool.map(on, site.hosts()) for check in checks]
