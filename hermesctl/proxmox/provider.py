"""Plan, guard and apply. The cluster, not the state, says which guests exist."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hermes_sidecars.errors import Problem
from hermesctl import outside_vault
from hermesctl.progress import say, step
from hermesctl.proxmox import cluster, terraform, variables
from hermesctl.proxmox.api import Api
from hermesctl.proxmox.terraform import CONTAINER, Change, Terraform
from hermesctl.settings.hosts import url_of
from hermesctl.settings.plan import Plan
from hermesctl.site import Site

TOKEN = "PROXMOX_VE_API_TOKEN"
_REMEDIES = {
    "datastore_id": "Move its disks in Proxmox (Resources > Volume Action), and then set proxmox_storage to match",
    "mount_point": "It must have exactly one mount point. Put that back as it was, in Proxmox",
}


@dataclass
class Intent:
    guests: dict[str, dict[str, Any]] = field(default_factory=dict)
    """The module's variables, by host."""
    grow: dict[str, dict[str, int]] = field(default_factory=dict)


class Proxmox:
    def __init__(self, site: Site, values: Mapping[str, Any]) -> None:
        secret, ca = values["proxmox_token_secret"], values["proxmox_ca"]
        token = (outside_vault.read(site, values, secret) if secret else os.environ.get(TOKEN, "")).strip()
        if not re.fullmatch(r"[^\s@]+@[\w.-]+![\w.-]+=[\w-]+", token, re.ASCII):
            raise Problem(f"{secret or TOKEN} must hold Proxmox's API token, as USER@REALM!NAME=SECRET")
        endpoint, ca = url_of(values, "proxmox_endpoint"), site.folder / Path(ca).expanduser() if ca else None
        self.site, self.api = site, Api(endpoint, token, ca)
        self.found = cluster.guests(self.api, site.id)
        environment = {TOKEN: token, "PROXMOX_VE_ENDPOINT": endpoint} | ({"SSL_CERT_FILE": str(ca)} if ca else {})
        binary = terraform.program(values["proxmox_terraform"])
        self.terraform = Terraform(site.state / "terraform", binary, values["proxmox_state_backend"], environment)

    def intend(self, plans: Sequence[Plan], addresses: Mapping[str, str]) -> Intent:
        """What the settings ask of the cluster, or everything that stands in the way."""
        nodes, intent, lacks = {n["node"]: n["status"] for n in self.api.get("/nodes")}, Intent(), list[str]()
        ids = cluster.free_ids(self.api, {plan.own.values["proxmox_vm_id"] for plan in plans})
        for gone in self.found.keys() - {plan.host for plan in plans}:
            delete = self.site.command(f"destroy --data --host {gone}")
            raise Problem(f"{gone} has left the site, and its data would go with it. Put it back, or run: {delete}")
        for plan in plans:
            found = self.found.get(plan.host)
            guest = intent.guests[plan.host] = variables.of(
                plan, self.site.id, self.site.public_key(), found, addresses
            )
            if absent := [
                node for node in (guest["node"], guest["replicate_to"]) if node and nodes.get(node) != "online"
            ]:
                online = ", ".join(node for node, status in nodes.items() if status == "online")
                raise Problem(f"the node {absent[0]} is {nodes.get(absent[0], 'unknown')}. These are online: {online}")
            if found:
                intent.grow[plan.host] = variables.check_against(plan, guest, found)
            elif twin := cluster.addresses_of_other_sites(self.api, self.site.id).get(guest["network"]["address"]):
                raise Problem(
                    f"{plan.host}'s address is that of {twin}, a guest of another site. If that is this site, bring "
                    f"back its {self.site.state}, with `state seal` and `state open`. If not, choose another address."
                )
            guest["vm_id"] = (
                guest["vm_id"] or self.site.hosts().get(plan.host, {}).get("guest", {}).get("vm_id") or next(ids)
            )
            if "file_id" not in guest["template"]:
                guest["template"] |= cluster.newest_template(self.api, guest["node"])
            lacks += cluster.lacks(self.api, guest, is_new=not found)
        if lacks:
            raise Problem("\n  ".join(["Proxmox isn't ready for this site:", *dict.fromkeys(lacks)]))
        return intent

    def up(self, intent: Intent) -> dict[str, dict[str, Any]]:
        """Returns Terraform's outputs, by host."""
        self._converge(intent.guests)
        for host, disks in intent.grow.items():
            for disk, size in disks.items():
                with step(f"Grow {host}'s {disk} to {size} GiB"):
                    self.api.grow(self.found[host].node, self.found[host].vm_id, disk, size)
        return {host: {**output, "new": host not in self.found} for host, output in self.terraform.hosts().items()}

    def drift(self, intent: Intent) -> list[tuple[str, str]]:
        """Each difference with its host. The state is left as it is."""
        known = self.terraform.known()
        if strayed := self._strayed(known):
            return [(host, "Terraform's state has it wrong, and will be repaired") for host in strayed]
        growth = [
            (host, f"grow its {disk} to {size} GiB")
            for host, disks in intent.grow.items()
            for disk, size in disks.items()
        ]
        return [
            (c.host, str(c)) for c in self.terraform.plan(intent.guests, self._imports(intent.guests, known))
        ] + growth

    def stop(self) -> None:
        self._converge({host: {**guest, "started": False} for host, guest in self._as_last_applied().items()})

    def start(self, host: str) -> None:
        if not (guests := self._as_last_applied())[host]["started"]:
            self._converge(guests | {host: {**guests[host], "started": True}})
            self.found = cluster.guests(self.api, self.site.id)

    def delete(self, hosts: Sequence[str]) -> None:
        guests = self._as_last_applied()
        doomed = [host for host in hosts if host in guests]
        self._converge({host: {**guest, "protected": host not in doomed} for host, guest in guests.items()})
        if doomed:
            self._apply(self.terraform.plan(guests, {}, "-destroy", *(f"-target={_module(host)}" for host in doomed)))

    def _as_last_applied(self) -> dict[str, dict[str, Any]]:
        """Stopping and deleting must work whatever has happened to the settings since."""
        recorded = {name: host["guest"] for name, host in self.site.hosts().items() if "guest" in host}
        for host in self.found.keys() - recorded.keys():
            raise Problem(
                f"{self.site.state} has no record of {host}. Run `{self.site.command('up --hosts-only')}` first."
            )
        return {
            host: {**recorded[host], "node": found.node, "started": found.running}
            | ({"replicate_to": recorded[host]["node"]} if recorded[host]["replicate_to"] == found.node else {})
            for host, found in self.found.items()
        }

    def _converge(self, guests: Mapping[str, Any]) -> None:
        with step("Plan with Terraform"):
            known = self.terraform.known()
            for host in self._strayed(known):
                self.terraform.run("state rm", _module(host))
                known = {address: entry for address, entry in known.items() if not address.startswith(_module(host))}
            changes = self.terraform.plan(guests, self._imports(guests, known))
        for change in changes:
            if change.kind == CONTAINER and "delete" in change.actions:
                cause = ", ".join(change.forced_by) or "its removal"
                remedy = next((text for word, text in _REMEDIES.items() if word in cause), "Undo that change")
                raise Problem(
                    f"refused: because of {cause}, Terraform would delete {change.host} with its data. {remedy}."
                )
            if change.kind == CONTAINER and "create" in change.actions and change.host in self.found:
                raise Problem(f"refused: Terraform would make a second {change.host}")
        self._apply(changes)

    def _apply(self, changes: list[Change]) -> None:
        if changes:
            say(self.terraform.shown())
            with step("Apply that plan"):
                self.terraform.apply()

    def _strayed(self, known: Mapping[str, Any]) -> list[str]:
        """Guests that the state has in the wrong place, or has marked for replacement after a failed apply."""
        entries = {host: known.get(f"{_module(host)}.{CONTAINER}.this") for host in self.found}
        return [
            host
            for host, entry in entries.items()
            if entry
            and (entry["attributes"]["node_name"], str(entry["attributes"]["id"]), entry.get("status"))
            != (self.found[host].node, str(self.found[host].vm_id), None)
        ]

    def _imports(self, guests: Mapping[str, Any], known: Mapping[str, Any]) -> dict[str, str]:
        """What the cluster has and the state doesn't, with the provider's id for each."""
        jobs = {job["id"] for path in ("backup", "replication") for job in self.api.get(f"/cluster/{path}")}
        imports: dict[str, str] = {}
        for host, found in self.found.items():
            place, backup, replica = f"{found.node}/{found.vm_id}", f"hermes-homelab-{found.vm_id}", f"{found.vm_id}-0"
            rules = self.api.get(f"/nodes/{found.node}/lxc/{found.vm_id}/firewall/rules")
            there = {
                f"{CONTAINER}.this": place,
                "proxmox_virtual_environment_firewall_rules.this": rules and f"container/{place}",
                "proxmox_backup_job.this": backup in jobs and backup,
                "proxmox_replication.this[0]": guests[host]["replicate_to"] and replica in jobs and replica,
            }
            imports |= {f"{_module(host)}.{name}": key for name, key in there.items() if key}
        return {address: key for address, key in imports.items() if address not in known}


def _module(host: str) -> str:
    return f'module.guest["{host}"]'
