"""The provider's unprivileged half: say what a site will take, and ask root for the rest."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hermes_sidecars.errors import Problem
from hermesctl.groups import GROUPS
from hermesctl.local import image, machine
from hermesctl.paths import DOWNLOADS, MODELS, SITES, STORE
from hermesctl.progress import gigabytes, say
from hermesctl.site import Site

if TYPE_CHECKING:
    from hermesctl.settings.plan import Plan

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


def preflight(site: Site, plans: "list[Plan]") -> None:
    if why := machine.obstacle():
        raise Problem(
            f"this machine can't host guests: {why}. "
            "Run this on a Debian or Ubuntu machine, or in a virtual machine with one of them."
        )
    models = {model.source.folder: model for plan in plans for model in plan.served}
    to_fetch = [model for folder, model in models.items() if not folder.exists()]
    programs = {r.path: r for plan in plans for r in plan.programs} | {r.path: r for m in to_fetch for r in m.tools}
    new_guests = [plan for plan in plans if plan.host not in site.hosts()]
    disk = {
        STORE: sum(release.megabytes for path, release in programs.items() if not path.exists()) * 1e6,
        MODELS: sum(model.survey.weights for model in to_fetch),
        DOWNLOADS: sum(model.download for model in to_fetch) + (bool(new_guests) * image.MEGABYTES * 1e6),
        SITES: len(new_guests) * image.MEGABYTES * 1e6,
    }
    memory = sum(GROUPS[group].memory for plan in plans for group in plan.groups)
    memory += sum(model.memory for model in models.values())
    say(f"This site will take {gigabytes(sum(disk.values()))} more disk, and {gigabytes(memory)} of memory in all.")
    _check_disks(disk)
    if memory > (total := machine.meminfo("MemTotal")):
        raise Problem(f"this machine has {gigabytes(total)} of memory. Choose a smaller model in brain_models.")


def up(site: Site, plans: "list[Plan]") -> dict[str, dict[str, str]]:
    """Start the guests, and return each one's address and host key."""
    hosts = {
        plan.host: {
            "volumes": [volume for group in plan.groups if (volume := GROUPS[group].volume)],
            "reads": [STORE, MODELS] if "gpu_hosts" in plan.groups else [STORE],
        }
        for plan in plans
    }
    if not shutil.which("ssh-keygen"):
        as_root("prepare")
    if lacking := [plan.order for plan in plans if not all(path.exists() for path in plan.stored)]:
        as_root("stock", **{key: [item for order in lacking for item in order[key]] for key in lacking[0]})
    guests = as_root("up", site_id=site.id, path=site.folder, operator_key=site.public_key(), hosts=hosts)
    return dict(guests)


def _check_disks(needs: dict[Path, float]) -> None:
    by_device: dict[int, tuple[Path, float]] = {}
    for folder, size in needs.items():
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        first, so_far = by_device.get(existing.stat().st_dev, (existing, 0))
        by_device[existing.stat().st_dev] = first, so_far + size
    for folder, size in by_device.values():
        if size and (free := shutil.disk_usage(folder).free) < size + SPARE_DISK:
            raise Problem(f"{folder} has {gigabytes(free)} free, and needs {gigabytes(size + SPARE_DISK)}. Make room.")
