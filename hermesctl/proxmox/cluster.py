"""What the cluster has: the site's guests, wherever they are, and all that making them will need."""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from hermes_sidecars.errors import Problem
from hermesctl.proxmox.api import Api

_GUEST = "VM.Allocate VM.Audit VM.PowerMgmt VM.Config.CPU VM.Config.Memory VM.Config.Disk VM.Config.Network"
_UNITS = {"K": 2**-20, "M": 2**-10, "G": 1, "T": 1024, "": 2**-30}
TAG = "hermes-homelab"
TEMPLATE = "debian-13-standard"


@dataclass(frozen=True)
class Found:
    node: str
    vm_id: int
    running: bool
    config: Mapping[str, Any]

    def option(self, device: str, name: str) -> str:
        return dict(part.partition("=")[::2] for part in str(self.config.get(device, "")).split(",")).get(name, "")

    def gigabytes(self, disk: str) -> float:
        size = re.fullmatch(r"([\d.]+)([KMGT]?)", self.option(disk, "size"))
        return float(size[1]) * _UNITS[size[2]] if size else 0


def site_tag(site_id: str) -> str:
    return f"site-{site_id}"


def guests(api: Api, site_id: str) -> dict[str, Found]:
    """By the site's tag and the host's name, never by Terraform's state."""
    found: dict[str, Found] = {}
    for name, guest in _containers(api, lambda tags: site_tag(site_id) in tags):
        if (twin := found.setdefault(name, guest)) != guest:
            raise Problem(
                f"{twin.vm_id} and {guest.vm_id} are both {name} of this site, as after a clone or a "
                f"restore. Take the tag {site_tag(site_id)} off the one that isn't."
            )
    return found


def addresses_of_other_sites(api: Api, site_id: str) -> dict[str, int]:
    """Their guests' ids, by address. One of them may be this site, from before it lost its own id."""
    others = _containers(api, lambda tags: TAG in tags and site_tag(site_id) not in tags)
    return {guest.option("net0", "ip"): guest.vm_id for _, guest in others}


def _containers(api: Api, wanted: Callable[[list[str]], bool]) -> Iterator[tuple[str, Found]]:
    for entry in api.get("/cluster/resources", type="vm"):
        if entry["type"] == "lxc" and wanted(re.split("[;, ]", entry.get("tags", ""))):
            config = api.get(f"/nodes/{entry['node']}/lxc/{entry['vmid']}/config")
            yield entry["name"], Found(entry["node"], entry["vmid"], entry["status"] == "running", config)


def free_ids(api: Api, taken: set[int]) -> Iterator[int]:
    first = int(api.get("/cluster/nextid"))
    return (vm_id for vm_id in range(first, first + 10_000) if vm_id not in taken and api.is_free(vm_id))


def newest_template(api: Api, node: str) -> dict[str, str]:
    offered = [e for e in api.get(f"/nodes/{node}/aplinfo") if e["package"] == TEMPLATE and "amd64" in e["template"]]
    if not offered:
        raise Problem(f"{node} knows of no {TEMPLATE} template. Run `pveam update` there, or set proxmox_template.")
    newest = max(offered, key=lambda entry: [int(number) for number in re.findall(r"\d+", entry["version"])])
    return {"url": newest["location"], "sha512": newest["sha512sum"]}


def lacks(api: Api, guest: Mapping[str, Any], is_new: bool) -> Iterator[str]:
    """What stands in the way of one guest, given the module's variables for it."""
    node, disks, network, template = (guest[key] for key in ("node", "disks", "network", "template"))
    bridge = f"/sdn/zones/localnetwork/{network['bridge']}" + (f"/{network['vlan']}" if network["vlan"] else "")
    needs = [
        ("/", "Sys.Audit Sys.Modify"),  # For the backup job.
        (f"/vms/{guest['vm_id']}", f"{_GUEST} VM.Config.Options" + " VM.Replicate" * bool(guest["replicate_to"])),
        (f"/storage/{disks['storage']}", "Datastore.AllocateSpace"),
        (f"/storage/{guest['backup']['storage']}", "Datastore.Allocate"),
        (bridge, "SDN.Use"),
    ]
    uses = [(disks["storage"], "rootdir"), (guest["backup"]["storage"], "backup")]
    if "url" in template:
        needs.append((f"/storage/{template['storage']}", "Datastore.AllocateTemplate Datastore.Allocate"))
        needs.append((f"/nodes/{node}", "Sys.AccessNetwork"))
        uses.append((template["storage"], "vztmpl"))
    missing = [(path, sorted(set(names.split()) - api.privileges(path))) for path, names in needs]
    yield from (f"the token lacks {', '.join(names)} on {path}" for path, names in missing if names)
    if any(names for _, names in missing):
        return  # Proxmox hides what a token has no privilege for.

    if not api.get("/cluster/firewall/options").get("enable"):
        yield (
            "the datacenter's firewall is off, so no guest's would work. Switch it on in Datacenter > Firewall. "
            "It then filters the nodes too, and lets only their own network reach ports 22 and 8006"
        )
    storages = {entry["storage"]: entry for entry in api.get(f"/nodes/{node}/storage") if entry.get("active")}
    for name, content in uses:
        if name not in (able := [name for name, entry in storages.items() if content in entry["content"].split(",")]):
            yield f"{node} has no storage {name} for {content}. It has: {', '.join(able) or 'none'}"
    if guest["replicate_to"] and storages.get(disks["storage"], {}).get("type", "zfspool") != "zfspool":
        yield f"{disks['storage']} is not ZFS, and so can't be replicated. Remove proxmox_replicate_to"
    bridges = [entry["iface"] for entry in api.get(f"/nodes/{node}/network", type="any_bridge")]
    if network["bridge"] not in bridges:
        yield f"{node} has no bridge {network['bridge']}. It has: {', '.join(bridges) or 'none'}"
    if is_new and not api.is_free(guest["vm_id"]):
        yield f"the id {guest['vm_id']} is another guest's. Choose another proxmox_vm_id, or leave it out"
