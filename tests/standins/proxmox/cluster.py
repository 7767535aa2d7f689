"""A cluster of two nodes: the API that hermesctl asks, and what the provider's resources do to it.

It keeps Proxmox's rules on tokens, privileges, protection, replication and firewall rules. With `guests`, its
containers are real, with real firewalls, and a deleted one takes its volume along.
"""

import asyncio
import copy
import platform
import ssl
import sys

from aiohttp import web

from tests.sites import ROOT
from tests.standins.internet import certificate
from tests.standins.server import Server

TOKEN = "hermes@pve!site=0b5e55ed-5ec2-4e70-8a11-0123456789ab"
CONTAINER, OPTIONS, RULES = (
    f"proxmox_virtual_environment_{n}" for n in ("container", "firewall_options", "firewall_rules")
)
BACKUP, REPLICATION, DOWNLOAD = "proxmox_backup_job", "proxmox_replication", "proxmox_download_file"
CONFIG = [f"VM.Config.{part}" for part in ("CPU", "Memory", "Disk", "Network", "Options")]
NEEDS = {
    CONTAINER: ["VM.Allocate", "VM.Audit", "VM.PowerMgmt", *CONFIG, "Datastore.AllocateSpace", "SDN.Use"],
    OPTIONS: ["VM.Config.Network"],
    RULES: ["VM.Config.Network"],
    BACKUP: ["Sys.Modify", "Sys.Audit", "Datastore.Allocate"],
    REPLICATION: ["VM.Replicate"],
    DOWNLOAD: ["Datastore.AllocateTemplate", "Sys.AccessNetwork"],
}
STORAGES = {
    "local": ("dir", "iso,vztmpl,backup"),
    "local-zfs": ("zfspool", "images,rootdir"),
    "local-lvm": ("lvmthin", "rootdir"),
    "tank": ("zfspool", "rootdir"),
}
TEMPLATE = "debian-13-standard_13.1-2_amd64.tar.zst"


class Refused(Exception):
    pass


class Cluster(Server):
    def __init__(self, folder, privileges, guests=None):
        self.privileges, self.guests, self.firewall, self.fail_once = set(privileges), guests, True, None
        self.things = {kind: {} for kind in NEEDS}
        self.strangers, self.created = {100}, 0
        self.ca, self.tls = folder / "pve.pem", ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(*certificate(self.ca, "IP:127.0.0.1")[1:])
        plugin = (
            folder / f"mirror/HOST/bpg/proxmox/0.111.1/linux_{'amd64' if platform.machine() == 'x86_64' else 'arm64'}"
        )
        for registry in "registry.terraform.io", "registry.opentofu.org":
            (
                program := type(plugin)(str(plugin).replace("HOST", registry)) / "terraform-provider-proxmox_v0.111.1"
            ).parent.mkdir(parents=True)
            program.write_text(f"#!/bin/sh\nexec {sys.executable} {ROOT}/tests/standins/proxmox/provider.py\n")
            program.chmod(0o755)
        (folder / "cli.tfrc").write_text(
            f'provider_installation {{\n filesystem_mirror {{ path = "{folder}/mirror" }}\n}}'
        )
        self.env = {
            "TF_CLI_CONFIG_FILE": str(folder / "cli.tfrc"),
            "PROXMOX_VE_API_TOKEN": TOKEN,
            "CHECKPOINT_DISABLE": "1",
        }

    @property
    def root(self):
        return f"https://127.0.0.1:{self.port}"

    def named(self, name):
        (container,) = (c for c in self.things[CONTAINER].values() if c["initialization"][0]["hostname"] == name)
        return container

    def migrate(self, name, node):
        vm_id = self.named(name)["vm_id"]
        for thing in (self.things[kind][str(vm_id)] for kind in (CONTAINER, OPTIONS, RULES)):
            thing["node_name"], former = node, thing["node_name"]
        if (job := self.things[REPLICATION].get(f"{vm_id}-0")) and job["target"] == node:
            job["target"] = former

    def routes(self):
        return [web.route("*", "/api2/json/{path:.*}", self._api), web.post("/provider/{verb}", self._provider)]

    async def _api(self, request):
        if request.headers.get("Authorization") != f"PVEAPIToken={TOKEN}":
            raise web.HTTPUnauthorized
        try:
            data = self._answer(
                request.method, request.match_info["path"].split("/"), {**request.query, **await request.post()}
            )
        except Refused as refused:
            return web.json_response({"data": None}, status=400, reason=str(refused))
        return web.json_response({"data": data})

    def _answer(self, method, path, query):
        containers = self.things[CONTAINER]
        match path:
            case ["access", "permissions"]:
                return {query["path"]: dict.fromkeys(self.privileges, 1)}
            case ["nodes"]:
                return [{"node": node, "status": "online"} for node in ("pve1", "pve2")]
            case ["cluster", "nextid"]:
                free = [n for n in range(100, 1000) if n not in self.strangers and str(n) not in containers]
                if int(wanted := query.get("vmid", free[0])) not in free:
                    raise Refused(f"VM {wanted} already exists")
                return str(wanted)
            case ["cluster", "resources"]:
                return [
                    {"type": "lxc", "vmid": c["vm_id"], "node": c["node_name"], "tags": ";".join(c["tags"])}
                    | {"name": c["initialization"][0]["hostname"], "status": "running" if c["started"] else "stopped"}
                    for c in containers.values()
                ] + [{"type": "qemu", "vmid": n, "node": "pve1", "name": "hermes"} for n in self.strangers]
            case ["cluster", "firewall", "options"]:
                return {"enable": 1} if self.firewall else {}
            case ["cluster", "backup" | "replication" as jobs]:
                return [{"id": key} for key in self.things[BACKUP if jobs == "backup" else REPLICATION]]
            case ["nodes", _, "storage"]:
                return [
                    {"storage": n, "type": kind, "content": content, "active": 1}
                    for n, (kind, content) in STORAGES.items()
                ]
            case ["nodes", _, "network"]:
                return [{"iface": "vmbr0", "type": "bridge"}]
            case ["nodes", _, "aplinfo"]:
                entry = {"package": "debian-13-standard", "version": "13.1-2", "sha512sum": "ab" * 64}
                return [{**entry, "template": TEMPLATE, "location": f"http://templates.invalid/{TEMPLATE}"}]
            case ["nodes", _, "tasks", _, "status"]:
                return {"status": "stopped", "exitstatus": "OK"}
            case ["nodes", node, "lxc", vm_id, *rest] if containers.get(vm_id, {}).get("node_name") == node:
                disk, mount = containers[vm_id]["disk"][0], containers[vm_id]["mount_point"][0]
                if rest == ["config"]:
                    disks = {
                        "rootfs": f"root,size={disk['size']}G",
                        "mp0": "{volume},mp={path},size={size}".format(**mount),
                    }
                    ip = containers[vm_id]["initialization"][0]["ip_config"][0]["ipv4"][0]["address"]
                    return {"description": containers[vm_id]["description"], "net0": f"name=eth0,ip={ip}", **disks}
                if rest == ["firewall", "rules"]:
                    return self.things[RULES].get(vm_id, {}).get("rule", [])
                if (method, rest) == ("PUT", ["resize"]):
                    (mount if query["disk"] == "mp0" else disk)["size"] = (
                        query["size"] if query["disk"] == "mp0" else int(query["size"][:-1])
                    )
                    return "UPID:pve1:1:resize"
        raise Refused(f"no such resource: {path}")

    async def _provider(self, request):
        body = await request.json()
        kind = body.pop("kind")
        try:
            if request.headers.get("Authorization") != f"PVEAPIToken={TOKEN}" or set(NEEDS[kind]) - self.privileges:
                raise Refused("Permission check failed")
            state = await asyncio.to_thread(getattr(self, f"_{request.match_info['verb']}"), kind, **body)
            if "state" in body and self.fail_once == kind:
                self.fail_once = None
                return web.json_response([state, "the task timed out"])  # Terraform taints what it was told of.
            return web.json_response([state, None])
        except Refused as refused:
            return web.json_response([body.get("prior"), str(refused)])

    def _read(self, kind, prior):
        thing = self.things[kind].get(prior["id"])
        if not thing or thing.get("node_name") != prior.get("node_name"):  # On its old node, a migrated guest is gone.
            return None
        if kind == CONTAINER:  # The provider can't read these back.
            thing = copy.deepcopy(thing) | {"operating_system": prior["operating_system"]}
            thing["initialization"][0]["user_account"] = prior["initialization"][0]["user_account"]
        return thing

    def _adopt(self, kind, key):
        parts = key.split("/")
        if len(parts) != {CONTAINER: 2, RULES: 3, OPTIONS: 3}.get(kind, 1) or parts[-1] not in self.things[kind]:
            raise Refused(f"cannot import {key}")
        thing = copy.deepcopy(self.things[kind][parts[-1]])
        if kind == CONTAINER:
            thing["operating_system"][0]["template_file_id"], thing["initialization"][0]["user_account"] = "", []
        return thing

    def _apply(self, kind, prior, state):
        things = self.things[kind]
        if not state:
            if kind == CONTAINER and (prior["protection"] or f"{prior['id']}-0" in self.things[REPLICATION]):
                raise Refused("can't remove CT: it is protected, or has a replication job")
            if kind == CONTAINER and self.guests:
                self.guests.delete(prior["id"])
            return things.pop(prior["id"]) and None
        key = str(
            state.get("container_id")
            or state.get("vm_id")
            or state["id"]
            or "{datastore_id}:vztmpl/{file_name}".format(**state)
        )
        if not prior and kind not in (OPTIONS, DOWNLOAD) and key in things and things[key].get("rule", True):
            raise Refused(f"{kind} {key} already exists")
        if kind == REPLICATION and self.things[CONTAINER][key[:-2]]["disk"][0]["datastore_id"] not in (
            "local-zfs",
            "tank",
        ):
            raise Refused("missing replicate feature on volume")
        state["id"] = key
        if kind == CONTAINER:
            self._check_container(prior, state)
        things[key] = state
        if self.guests and kind == CONTAINER:
            keys = state["initialization"][0]["user_account"][0]["keys"] if not prior else []
            address = state["initialization"][0]["ip_config"][0]["ipv4"][0]["address"].partition("/")[0]
            self.guests.start(key, address, keys, state["mount_point"][0]["path"]) if state[
                "started"
            ] else self.guests.stop(key)
        if self.guests and kind in (CONTAINER, OPTIONS, RULES) and self.things[CONTAINER][key]["started"]:
            self.guests.filter(key, self._nftables(key))
        return state

    def _check_container(self, prior, state):
        mount = state["mount_point"][0]
        if (
            prior
            and prior["protection"]
            and state["protection"]
            and any(prior[k] != state[k] for k in ("disk", "mount_point"))
        ):
            raise Refused("can't update CT: protection mode enabled")
        if prior and prior["features"] != state["features"]:
            raise Refused("changing feature flags is only allowed for root@pam")
        if not prior:
            if state["operating_system"][0]["template_file_id"] not in (
                *self.things[DOWNLOAD],
                f"local:vztmpl/{TEMPLATE}",
            ):
                raise Refused("the template does not exist")
            mount["volume"] += f":subvol-{state['vm_id']}-disk-1"
            self.created += 1

    def _nftables(self, vm_id):
        options, chains = self.things[OPTIONS].get(vm_id), []
        is_on = (
            self.firewall
            and options
            and options["enabled"]
            and self.things[CONTAINER][vm_id]["network_interface"][0]["firewall"]
        )
        for side, hook, far, own in (
            (("in", "input", "saddr", "iif"), ("out", "output", "daddr", "oif")) if is_on else ()
        ):
            rules = [rule for rule in self.things[RULES].get(vm_id, {}).get("rule", []) if rule["type"] == side]
            lines = [f"type filter hook {hook} priority 0; policy {options[f'{hook}_policy'].lower()}"]
            lines += [f"{own} lo accept", "ct state established,related accept"]
            lines += [
                f"ip {far} {{ {r['source'] or r['dest']} }} {r['proto']} dport {r['dport']} accept" for r in rules
            ]
            chains.append(f"chain {hook} {{ {'; '.join(lines)}; }};")
        return f"table inet pve\ndelete table inet pve\ntable inet pve {{ {' '.join(chains)} }}\n"
