"""The provider's unprivileged half: say what a site will take, and ask root for the rest."""

import json
import os
import shutil
import socket
import subprocess
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fieldkit_mcp import hardware
from fieldkit_mcp.hardware import Hardware
from hermes_sidecars.errors import Problem
from hermesctl.groups import GROUPS
from hermesctl.local import image, machine
from hermesctl.paths import BACKUPS, DOWNLOADS, MODELS, SITES, STORE
from hermesctl.progress import gigabytes, say
from hermesctl.site import Site
from hermesctl.store.releases import releases
lazy from hermesctl.settings import ops
lazy from hermesctl.settings.models import GUEST_FOLDERS, GUEST_NOTES
lazy from hermesctl.settings.plan import Plan

ROOT_HALF = [sys.executable, "-B", "-P", "-m", "hermesctl.local"]
SPARE_DISK = 500e6
# Downloads run as root, and need these of the operator's variables.
PASSED_PREFIXES = ("HF_", "UV_", "SSL_CERT_")
PASSED_NAMES = {"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "ALL_PROXY", "REQUESTS_CA_BUNDLE"}


def request(verb: str, **arguments: Any) -> str:
    """For the root half's standard input, which unlike its arguments no one else can read."""
    passed = {k: v for k, v in os.environ.items() if k.startswith(PASSED_PREFIXES) or k.upper() in PASSED_NAMES}
    return json.dumps({"verb": verb, "arguments": arguments, "environment": passed}, default=str)


def as_root(verb: str, **arguments: Any) -> Any:
    sudo = ["sudo", "--set-home"] if os.geteuid() else []
    result = subprocess.run([*sudo, *ROOT_HALF], input=request(verb, **arguments), stdout=subprocess.PIPE, text=True)
    if result.returncode < 0:
        raise Problem(f"the part that runs as root was killed by signal {-result.returncode}. Run this again.")
    if result.returncode:
        sys.exit(1)  # It has said why.
    return json.loads(result.stdout)


def has_lot(site: Site) -> bool:
    return (SITES / site.id).exists()


def address_towards(host: str) -> str:
    """This machine's, which its guests' connections have too. Connecting a datagram socket sends nothing."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        probe.connect((host.partition("/")[0], 22))
        return str(probe.getsockname()[0])


def preflight(site: Site, plans: list[Plan]) -> None:
    models = {model.source.folder: model for plan in plans for model in plan.served}
    to_fetch = [model for folder, model in models.items() if not folder.exists()]
    programs = {release.path: release for plan in plans for release in plan.programs.values()}
    new_guests = [plan for plan in plans if plan.host not in site.hosts()]
    downloads = {model.source.location: model.download for model in to_fetch if model.survey.needs_converting}
    disk = {
        STORE: sum(release.megabytes for path, release in programs.items() if not path.exists()) * 1e6,
        MODELS: sum(model.disk for model in to_fetch),
        DOWNLOADS: sum(downloads.values()) + bool(new_guests and not image.location().exists()) * image.MEGABYTES * 1e6,
        SITES: len(new_guests) * image.MEGABYTES * 1e6,
    }
    services = sum(plan.services_memory for plan in plans)
    brain = sum(plan.brain.memory(plan.host) for plan in plans)
    say(
        f"This site will take {gigabytes(sum(disk.values()))} more disk, and {gigabytes(services + brain)} of memory, "
        f"of which {gigabytes(brain)} is for a model{' on the GPU' if hardware_of(site).gpus else ''}."
    )
    _check_disks(disk)


def hardware_of(site: Site) -> Hardware:
    """This machine's. A GPU that has gone is an outage, not a reason to give the agent a smaller brain."""
    if why := machine.obstacle():
        raise Problem(
            f"this machine can't host guests: {why}. "
            "Use a Debian or Ubuntu machine, or run a site from here with `init --provider ssh` or `proxmox`."
        )
    found = hardware.detect()
    if not found.gpus and any(host.get("gpu") for host in site.hosts().values()):
        raise Problem(
            "this site has a GPU, and nvidia-smi no longer finds it. Repair its driver. To go on without it, run "
            f"`{site.command('destroy')}`, which keeps the data, and then `up`."
        )
    return found


def up(site: Site, plans: list[Plan], key: str) -> dict[str, dict[str, Any]]:
    """Fill the store and start the guests. Returns each one's address and host key."""
    lacking = [plan.order for plan in plans if not all(path.exists() for path in plan.stored)]
    if not (keeper := releases()["keeper"]).path.exists():
        lacking.append({"programs": [asdict(keeper)], "weights": []})
    if lacking:
        as_root("stock", **{key: [item for order in lacking for item in order[key]] for key in lacking[0]})
    hosts = {plan.host: _needs(site, plan) for plan in plans}
    guests = as_root("up", site_id=site.id, path=site.folder, operator_key=key, hosts=hosts)
    return {host: {**guests[host], "gpu": needs["gpu"]} for host, needs in hosts.items()}


def _needs(site: Site, plan: Plan) -> dict[str, Any]:
    reads, serves = {STORE: STORE}, "gpu_hosts" in plan.groups
    if serves:
        reads |= {MODELS: MODELS} | {GUEST_FOLDERS / folder.name: folder for folder in plan.brain.folders}
        reads |= {GUEST_NOTES: plan.brain.notes} if plan.brain.notes else {}
    copies = ops.folders(plan.own.values) if plan.is_ops else {}
    return {
        "writes": {str(ops.FOLDER / site.id): BACKUPS / site.id} | copies if plan.is_ops else {},
        "volumes": [volume for group in plan.groups if (volume := GROUPS[group].volume)],
        "reads": {str(target): source for target, source in reads.items()},
        "gpu": serves and bool(plan.brain.hardware[plan.host].gpus),
        "ports": [m.loopback_port for m in plan.brain.remote if m.loopback_port and "routers" in plan.groups],
    }


def _check_disks(needs: dict[Path, float]) -> None:
    by_device: dict[int, tuple[Path, float]] = {}
    for folder, size in needs.items():
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        first, so_far = by_device.get(existing.stat().st_dev, (existing, 0))
        by_device[existing.stat().st_dev] = first, so_far + size
    for folder, size in by_device.values():
        if size and (free := shutil.disk_usage(folder).free) < size + SPARE_DISK:
            raise Problem(f"{folder} has {gigabytes(free)} free, and needs {gigabytes(size + SPARE_DISK)}. Make room.")
