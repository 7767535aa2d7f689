"""Reach a host that we didn't start ourselves, and learn what it is."""

import json
import time
from dataclasses import asdict, replace
from typing import Any

from fieldkit_mcp import hardware
from hermes_sidecars.errors import Problem
from hermes_sidecars.programs import attempt
from hermesctl import ssh
from hermesctl.site import Site

SUPPORTED = {"debian 12", "debian 13", "ubuntu 22.04", "ubuntu 24.04"}
BOOT_SECONDS = 120
# It runs as the login's user, on whatever Python the host has.
LOOK = f"""
import json, os, platform, subprocess
def output(*command):
    try:
        return subprocess.run(command, capture_output=True, text=True, check=True, timeout=30).stdout
    except (OSError, subprocess.SubprocessError):
        return ""
print(json.dumps({{
    "system": output("sh", "-c", ". /etc/os-release; echo $ID $VERSION_ID").strip(),
    "systemd": os.path.isdir("/run/systemd/system"),
    "trust": os.path.isfile("/etc/ssl/certs/ca-certificates.crt"),
    "user": output("id", "-un").strip(),
    "sudo": output("sudo", "-n", "id", "-u").strip() == "0",
    "connection": os.environ["SSH_CONNECTION"].split(),
    "hardware": [platform.machine(), *(open("/proc/" + n + "info").read() for n in ("cpu", "mem")),
                 output("nvidia-smi", *{hardware.QUERY})],
}}))
"""


def host_key(address: str) -> str:
    """Of a guest that has just been made. Proxmox can't tell us, so the first answer is trusted, and then kept."""
    deadline = time.monotonic() + BOOT_SECONDS
    while time.monotonic() < deadline:
        for line in attempt("ssh-keyscan", "-T3", "-ted25519", address).stdout.splitlines():
            if not line.startswith("#"):
                return line.partition(" ")[2]
        time.sleep(0.5)
    raise Problem(f"nothing answers at {address}:22. Check its VLAN, your route to it, and proxmox_ssh_from.")


def meet(site: Site, name: str, chosen_address: str | None, patience: float = 0) -> dict[str, Any]:
    """What to record of a host that the site's SSH configuration already has."""
    deadline, known = time.monotonic() + patience, site.hosts()[name]
    while (result := attempt(*ssh.command(site, name), "python3 -", stdin=LOOK)).returncode == ssh.UNREACHABLE:
        said = " ".join(result.stderr.split())[-300:]
        if "Host key verification failed" in result.stderr:
            remedy = "Log in once with plain ssh, check its fingerprint, and accept it."
            raise Problem(
                f"{name}'s host key is unknown, or has changed. {remedy if known['provider'] == 'ssh' else said}"
            )
        if time.monotonic() > deadline:
            raise Problem(f"{name} can't be reached: {said}")
        time.sleep(1)
    if result.returncode:
        raise Problem(f"{name} needs python3 ({result.stderr.strip()[-200:]}). Install it there.")
    seen = json.loads(result.stdout.splitlines()[-1])
    found = replace(hardware.parse(*seen["hardware"]), free_memory=0)
    if seen["system"] not in SUPPORTED or found.architecture not in ("x86_64", "aarch64") or not seen["systemd"]:
        raise Problem(
            f"{name} is {seen['system']} on {found.architecture}. "
            f"It must be {' or '.join(sorted(SUPPORTED))}, on x86_64 or aarch64, running systemd."
        )
    if not seen["trust"]:
        raise Problem(f"{name} needs the package ca-certificates. Install it there.")
    if seen["user"] != "root" and not seen["sudo"]:
        raise Problem(
            f"{seen['user']} on {name} isn't root, and can't sudo without a password. Allow that, or use root."
        )
    if known.get("hardware", {}).get("gpus") and not found.gpus:
        raise Problem(f"{name} has a GPU, and nvidia-smi no longer finds it. Repair its driver.")
    operator, _, reached_at, _ = seen["connection"]
    if ":" in (address := (chosen_address or reached_at).partition("/")[0]):
        raise Problem(f"{name} was reached over IPv6. Give it its IPv4 address as host_address.")
    facts = {"sudo": seen["user"] != "root", "hardware": asdict(found)}
    return {"address": address, "operator": operator, **facts}
