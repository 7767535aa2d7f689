"""Turn a site's settings into reachable hosts, whichever provider each comes from. The play does the rest."""

import shutil
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from hermes_sidecars.errors import Problem
from hermesctl import backups, play, ssh
from hermesctl.groups import OPS_GROUPS
from hermesctl.local import provider as local
from hermesctl.paths import SITES
from hermesctl.progress import say, step
from hermesctl.remote import hosts as remote
from hermesctl.remote import retire
from hermesctl.site import Site
lazy from hermesctl.proxmox.provider import Proxmox
lazy from hermesctl.settings.plan import Plan

REBOOT_SECONDS = 60


def up(site: Site, plans: list[Plan]) -> list[Plan]:
    """Returns the plans again, now made for the hosts' real hardware."""
    if _of(plans, "local") and not shutil.which("ssh-keygen"):
        local.as_root("prepare")
    before, key = dict(site.hosts()), site.public_key()
    for plan in plans:
        if (was := before.get(plan.host, {}).get("provider", plan.provider)) != plan.provider:
            raise Problem(
                f"{plan.host} is a {was} host, and its data wouldn't follow it. Give the new host a new name."
            )
    if gone := [name for name in _recorded(site, "ssh") if name not in plans[0].inventory["all"]]:
        raise Problem(
            f"{gone[0]} has left the site, and still runs. "
            f"Put it back, or run: {site.command(f'destroy --host {gone[0]}')}"
        )

    if existing := _of(plans, "ssh"):
        _record(
            site, {plan.host: {"provider": "ssh", "groups": plan.groups, "login": plan.own.login} for plan in existing}
        )
        _meet(site, existing)
    if (guests := _of(plans, "proxmox")) or _recorded(site, "proxmox"):
        cluster = _proxmox(site, plans)
        intent = cluster.intend(guests, _addresses(site, plans))
        # Recorded first, so that `destroy` knows of what a failed apply has made.
        _record(
            site,
            {
                p.host: {"provider": "proxmox", "groups": p.groups, "guest": intent.guests[p.host]}
                for p in guests
                if p.host not in cluster.found
            },
        )
        groups = {plan.host: plan.groups for plan in guests}
        for name, output in cluster.up(intent).items():
            host_key = None if output["new"] else site.hosts().get(name, {}).get("host_key")
            entry = {"provider": "proxmox", "guest": intent.guests[name], "address": output["address"]}
            _record(
                site,
                {name: {**entry, "host_key": host_key or remote.host_key(output["address"]), "groups": groups[name]}},
            )
        _meet(site, guests, REBOOT_SECONDS)
    if existing or guests:
        plans = play.plans(site)
        plans[0].survey()

    if (ours := _of(plans, "local")) or _recorded(site, "local"):
        local.preflight(site, ours)
        started = local.up(site, ours, key)
        _record(site, {plan.host: {**started[plan.host], "provider": "local", "groups": plan.groups} for plan in ours})
    site.record_hosts({plan.host: {**site.hosts()[plan.host], "order": n} for n, plan in enumerate(plans)})
    ssh.configure(site)
    return plans


def drift(site: Site) -> list[tuple[str, str]]:
    """Of the hosts themselves. Only Terraform has any to tell of."""
    if not _recorded(site, "proxmox"):
        return []
    plans = play.plans(site)
    with site.lock(), step("Plan with Terraform"):
        cluster = _proxmox(site, plans)
        return cluster.drift(cluster.intend(_of(plans, "proxmox"), _addresses(site, plans)))


def down(site: Site) -> None:
    for name in _recorded(site, "ssh"):
        _retire(site, name)
    ssh.disconnect(site)
    if _recorded(site, "proxmox"):
        _proxmox(site, play.plans(site)).stop()
    if _is_local(site):
        local.as_root("down", site_id=site.id, path=site.folder)


def destroy(site: Site, data: bool, purge: bool, only: str | None) -> None:
    if only and only not in [*_recorded(site, "ssh"), *(_recorded(site, "proxmox") if data else [])]:
        raise Problem(
            "--host takes an ssh host of this site or, with --data, a Proxmox one. Others go when hosts.yml drops them."
        )
    chosen = {
        provider: [name for name in _recorded(site, provider) if only in (None, name)]
        for provider in ("ssh", "proxmox")
    }
    for name in chosen["ssh"]:
        _retire(site, name, "remove", *["data"] * data, *["purge"] * purge)
    ssh.disconnect(site)
    if chosen["proxmox"] and data:
        cluster = _proxmox(site, play.plans(site))
        if any(map(site.hosts, OPS_GROUPS)) and site.ops_host in cluster.found.keys() & chosen["proxmox"]:
            _rescue_backups(site, cluster)
        cluster.delete(chosen["proxmox"])
    elif chosen["proxmox"]:
        _proxmox(site, play.plans(site)).stop()
        say("On Proxmox a volume dies with its container, so the guests are stopped, and stay.")
    caches_outlived_it = purge and not site.hosts() and SITES.exists()
    if not only and (_is_local(site) or caches_outlived_it):
        local.as_root("destroy", site_id=site.id, path=site.folder, data=data, purge=purge)
    # Those that stay are the ones whose data a later `destroy --data` must still find.
    kept = {
        name: host
        for name, host in site.hosts().items()
        if (name != only if only else not data and host["provider"] != "local")
    }
    site.record_hosts(kept)


def _rescue_backups(site: Site, cluster: Proxmox) -> None:
    if "hardware" in site.hosts()[site.ops_host]:  # Or it was never reached, and has none.
        try:
            cluster.start(site.ops_host)
            remote.meet(site, site.ops_host, None, REBOOT_SECONDS)
            backups.rescue(site)
        except Problem as problem:
            raise Problem(f"{problem}\nIt has the backups. To give them up, delete that guest in Proxmox.") from None
        ssh.disconnect(site)


def _of(plans: Sequence[Plan], provider: str) -> list[Plan]:
    return [plan for plan in plans if plan.provider == provider]


def _recorded(site: Site, provider: str) -> list[str]:
    return [name for name, host in site.hosts().items() if host["provider"] == provider]


def _is_local(site: Site) -> bool:
    """An interrupted `up`, or a `destroy` that kept the data, may have left no record of its guests."""
    return bool(_recorded(site, "local")) or local.has_lot(site)


def _record(site: Site, hosts: Mapping[str, Mapping[str, Any]]) -> None:
    before = site.hosts()
    after = before | {name: {**before.get(name, {}), **entry} for name, entry in hosts.items()}
    if ssh.configuration(site, after) != ssh.configuration(site, before):
        ssh.disconnect(site)
    site.record_hosts(after)
    ssh.configure(site)


def _meet(site: Site, plans: Sequence[Plan], patience: float = 0) -> None:
    def meet(plan: Plan) -> dict[str, Any]:
        return {**remote.meet(site, plan.host, plan.own.values["host_address"], patience), "groups": plan.groups}

    names = [plan.host for plan in plans]
    with step(f"Reach {', '.join(names)}"), ThreadPoolExecutor(16) as pool:
        _record(site, dict(zip(names, pool.map(meet, plans), strict=True)))


def _addresses(site: Site, plans: Sequence[Plan]) -> dict[str, str]:
    """Each host's, as a Proxmox guest sees it. A local guest's connections come from this machine."""
    return {
        plan.host: local.address_towards(_of(plans, "proxmox")[0].own.values["host_address"])
        if plan.provider == "local"
        else (plan.own.values["host_address"] or site.hosts()[plan.host]["address"]).partition("/")[0]
        for plan in (plans if _of(plans, "proxmox") else [])
    }


def _proxmox(site: Site, plans: Sequence[Plan]) -> Proxmox:
    if not plans[0].shared.values["proxmox_endpoint"]:
        raise Problem(f"{', '.join(_recorded(site, 'proxmox'))} are on Proxmox. Put proxmox_endpoint back.")
    return Proxmox(site, plans[0].shared.values)


def _retire(site: Site, name: str, *how: str) -> None:
    if "hardware" in site.hosts()[name]:
        with step(f"{'Clear' if how else 'Stop'} {name}"):
            ssh.ask(site, name, "python3", "-I", "-", *how, stdin=Path(retire.__file__).read_text())
