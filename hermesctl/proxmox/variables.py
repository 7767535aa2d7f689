"""From a host's plan to the Terraform module's variables."""

import ipaddress
import re
import socket
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from hermes_sidecars.errors import Problem
from hermesctl.groups import GROUPS
from hermesctl.proxmox.cluster import TAG, Found, site_tag
from hermesctl.settings import hosts, platforms
from hermesctl.settings.plan import Plan

ANYWHERE = "0.0.0.0/0"
# A guest has one data volume, since adding another would replace it. It goes to the job with most to lose.
_BY_WORTH = "agents", "vault_servers", "gpu_hosts", "routers", "ops"


def of(plan: Plan, site_id: str, key: str, found: Found | None, addresses: Mapping[str, str]) -> dict[str, Any]:
    """All but the id of a new guest, and a template to download. `addresses` are those that each host connects from."""
    values = plan.own.values
    setting = {name.removeprefix("proxmox_"): value for name, value in values.items() if name.startswith("proxmox_")}
    address, serves = ipaddress.IPv4Interface(values["host_address"]), "gpu_hosts" in plan.groups
    node = found.node if found else setting["node"]
    # When a guest migrates to its replica's node, Proxmox turns the job around.
    replica = setting["node"] if setting["replicate_to"] == node else setting["replicate_to"]
    return {
        "node": node,
        "vm_id": found.vm_id if found else setting["vm_id"],
        "description": f"Managed by hermes-homelab. Made from {setting['template'] or 'the default template'}\n",
        "tags": [TAG, site_tag(site_id)],
        "startup_order": 10 if "vault_servers" in plan.groups else 30 if "agents" in plan.groups else 20,
        "cores": setting["cores"],
        "memory_mb": (setting["memory_gb"] or (8 if serves else 4 if "agents" in plan.groups else 1)) << 10,
        "ssh_keys": [key],
        "template": {"file_id": setting["template"]}
        if setting["template"]
        else {"storage": setting["template_storage"]},
        "disks": {
            "storage": setting["storage"],
            "root_gb": setting["root_gb"] or (32 if serves or plan.is_ops else 8),
            "data_gb": setting["data_gb"],
            "data_path": found.option("mp0", "mp") if found else _data_path(plan),
        },
        "network": {
            "address": str(address),
            "gateway": setting["gateway"] or str(address.network[1]),
            **{name: setting[name] for name in ("bridge", "vlan")},
        },
        "allow": _rules(plan, addresses),
        "backup": {"storage": setting["backup_storage"], "schedule": setting["backup_schedule"]},
        "replicate_to": replica,
    }


def check_against(plan: Plan, guest: Mapping[str, Any], found: Found) -> dict[str, int]:
    """Refuse what Terraform would ignore without a word. Returns the disks to grow, with their new sizes."""
    name, wanted_id = plan.host, plan.own.values["proxmox_vm_id"]
    anew = f"To make it anew and lose its data, run `destroy --data --host {name}` first."
    was, wanted = (re.findall(r"Made from (.*)", entry.get("description", "")) for entry in (found.config, guest))
    if was and was != wanted:
        raise Problem(
            f"proxmox_template has changed, but {name} can't change its template and keep its data. "
            f"Put the setting back, and upgrade the guest with apt. {anew}"
        )
    if wanted_id not in (None, found.vm_id):
        raise Problem(f"{name} has the id {found.vm_id}, which can't change. Set proxmox_vm_id to that. {anew}")
    if guest["disks"]["data_path"] != (path := _data_path(plan)):
        raise Problem(
            f"{name}'s data volume is at {guest['disks']['data_path']}, and its job needs {path}. "
            "Give the job to another host."
        )
    grow = {}
    for disk, setting in ("rootfs", "root_gb"), ("mp0", "data_gb"):
        if (size := guest["disks"][setting]) > found.gigabytes(disk):
            grow[disk] = size
        elif size + 1 <= found.gigabytes(disk):
            raise Problem(
                f"{name}'s {disk} has {found.gigabytes(disk):g} GiB, and can't shrink. Set proxmox_{setting} to that."
            )
    return grow


def _data_path(plan: Plan) -> str | None:
    return GROUPS[next(group for group in _BY_WORTH if group in plan.groups)].volume


def _rules(plan: Plan, addresses: Mapping[str, str]) -> list[dict[str, Any]]:
    operators = plan.own.values["proxmox_ssh_from"]
    wanted = [("in", "tcp", 22, network) for network in operators]
    wanted += [("in", "tcp", plan.brain.ports["router"], network) for network in operators if "routers" in plan.groups]
    wanted += [("in", "tcp", plan.brain.ports["metrics"], network) for network in operators if plan.is_ops]
    if plan.agent and platforms.API in plan.own.values[platforms.KEY]:
        wanted += [("in", "tcp", plan.brain.ports["api"], network) for network in operators]
    for flow in plan.flows:
        wanted += [("in", "tcp", flow.port, addresses[flow.client])] if flow.server == plan.host else []
        wanted += [("out", "tcp", flow.port, addresses[flow.server])] if flow.client == plan.host else []
    for place, port in hosts.destinations(plan.own.values, plan.groups + ["ops"] * plan.is_ops, plan.brain):
        peers, by_name = _peers(place)
        wanted += [("out", "tcp", port, peer) for peer in peers]
        wanted += [("out", protocol, 53, ANYWHERE) for protocol in ("udp", "tcp") if by_name]
    merged: dict[tuple[str, str, int], list[str]] = {}
    for direction, protocol, port, peer in sorted(set(wanted)):
        merged.setdefault((direction, protocol, port), []).append(peer)
    return [
        {"direction": d, "protocol": protocol, "port": port, "peers": p} for (d, protocol, port), p in merged.items()
    ]


def _peers(place: str) -> tuple[list[str], bool]:
    """Proxmox's rules take no names. One on the LAN is held to its addresses; a public one's change too often."""
    with suppress(ValueError):
        network = ipaddress.IPv4Network(place, strict=False)
        return [str(network).removesuffix("/32")], network.is_global or not network.prefixlen
    try:
        addresses = socket.gethostbyname_ex(place)[2]
    except OSError as error:
        raise Problem(f"the firewall needs the address of {place}, which can't be looked up here: {error}") from None
    return ([ANYWHERE] if any(ipaddress.ip_address(a).is_global for a in addresses) else addresses), True
