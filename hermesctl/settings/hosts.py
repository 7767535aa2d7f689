"""Where each host comes from, and what it must be able to reach."""

import ipaddress
import re
import urllib.parse
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hermesctl.groups import ops_host
from hermesctl.settings import egress, ops, platforms
from hermesctl.settings.brain import MODEL_PORTS, Brain
from hermesctl.settings.mistakes import Mistake, show

PLACEHOLDER = "CHANGE-ME"
LOGIN = "ansible_host", "ansible_user", "ansible_port", "ansible_ssh_private_key_file"
SHARED = re.compile(
    r"brain_|fieldkit_|vault_|splunk_|backup_|watchdog_|host_ports|proxmox_(endpoint|ca|token_secret|terraform|state_backend)"
)
"""The settings that every host must agree on."""
_PUBLIC_KEY = re.compile(r"(ssh|ecdsa|sk)-\S+ AAAA[A-Za-z0-9+/=]{40,}( .*)?")
_WORD = r"[A-Za-z0-9_][\w.-]*"


@dataclass(frozen=True)
class Flow:
    client: str
    server: str
    port: int
    what: str


def check(values: Mapping[str, Any], login: Mapping[str, str], site: Path) -> None:
    for name, value in {**values, **login}.items():
        if value == PLACEHOLDER:
            raise Mistake((name,), f"is still {PLACEHOLDER}. Give it your own value.")
    for name, value in login.items():
        if not re.fullmatch(r'[^"%\n]+' if name.endswith("file") else r"\w[\w.:@-]*", value):
            raise Mistake((name,), f"is {show(value)}, which ssh would misread.")
    for index, key in enumerate(values["host_operator_keys"]):
        if not _PUBLIC_KEY.fullmatch(key):
            raise Mistake(("host_operator_keys", index), "is not a public key. Paste the line of a .pub file.")
    ports = list(values["host_ports"].values())
    if len(set(ports)) != len(ports) or any(not 1024 <= port <= 65535 or port in MODEL_PORTS for port in ports):
        raise Mistake(("host_ports",), "must all differ, from 1024 to 65535, and outside the models' 8300 to 8699.")
    for name in "vault_ca", "proxmox_ca", "splunk_ca":
        if values[name] and not (file := site / Path(values[name]).expanduser()).is_file():
            raise Mistake((name,), f"is {show(values[name])}, and there is no file at {file}.")
    if values["vault_address"]:
        url_of(values, "vault_address")
        for name in "vault_mount", "vault_path", "vault_approle_mount", "vault_namespace":
            if values[name] and not re.fullmatch(rf"/?{_WORD}(/{_WORD})*/?", values[name]):
                raise Mistake((name,), f"is {show(values[name])}, which is not a path in Vault.")
    if values["host_provider"] == "proxmox":
        _check_proxmox(values)
    elif values["host_address"]:
        _address(values, "host_address", "192.168.1.20")


def url_of(values: Mapping[str, Any], name: str) -> str:
    """Scheme, host and port. Tokens go there, so only TLS will do."""
    if not (url := re.fullmatch(r"(?:https://)?([\w.-]+(?::\d{1,5})?)(?:/.*)?", values[name], re.IGNORECASE)):
        raise Mistake((name,), f"is {show(values[name])}, which is not an address like https://box:8200.")
    return f"https://{url[1]}"


def flows(inventory: Mapping[str, Sequence[str]], brain: Brain) -> list[Flow]:
    """Every connection from one of the site's hosts to another."""
    (router,), gpus = inventory["routers"], inventory["gpu_hosts"]
    wanted = [(host, vault, "vault") for vault in inventory["vault_servers"] for host in inventory["all"]]
    wanted += [(host, ops_host(inventory), "ops") for host in inventory["all"]]
    wanted += [(host, router, "router") for host in (*inventory["agents"], *gpus)]
    wanted += [(agent, gpu, "fieldkit") for agent in inventory["agents"] for gpu in gpus[:1]]
    found = [Flow(client, server, brain.ports[what], what) for client, server, what in wanted]
    for model in brain.served():
        found.append(Flow(router, model.host, brain.ports["loader"], "loader"))
        found.append(Flow(router, model.host, brain.model_ports[model.name], model.name))
    return [flow for flow in dict.fromkeys(found) if flow.client != flow.server]


def destinations(values: Mapping[str, Any], groups: Sequence[str], brain: Brain) -> Iterator[tuple[str, int]]:
    """What a host must reach outside the site: a name, an address or a network, and a port."""
    urls = [url_of(values, "vault_address")] if values["vault_address"] else []
    urls += [model.url.geturl() for model in brain.remote if "routers" in groups]
    urls += [values["splunk_url"]] if values["splunk_url"] and "ops" in groups else []
    for url in map(urllib.parse.urlsplit, urls):
        yield url.hostname or "", url.port or (443 if url.scheme == "https" else 80)
    if "ops" in groups:
        yield from [*ops.destinations(values), *[("0.0.0.0/0", 443)] * ("slack" in values[platforms.KEY])]
    for party, places in egress.places(values).items() if "agents" in groups else ():
        for place in (place for place in places if not place.host.startswith("127.")):
            public = party == "web" or place.host.startswith(".")
            yield "0.0.0.0/0" if public else place.host, place.port
    for entry in values["proxmox_egress"]:
        host, _, port = entry.rpartition(":")
        yield host, int(port)


def _check_proxmox(values: Mapping[str, Any]) -> None:
    for name in "proxmox_endpoint", "proxmox_node", "proxmox_storage", "host_address":
        if not values[name]:
            raise Mistake((name,), "is missing, and a host on Proxmox needs it.")
    url_of(values, "proxmox_endpoint")
    if (network := _address(values, "host_address", "10.0.30.10/24").network).prefixlen > 30:
        raise Mistake(("host_address",), "lacks its network's prefix length. Write it like 10.0.30.10/24.")
    if values["proxmox_gateway"] and _address(values, "proxmox_gateway", "10.0.30.1").ip not in network:
        raise Mistake(("proxmox_gateway",), f"is outside the host's network, {network}.")
    for name in "node", "storage", "bridge", "template_storage", "backup_storage", "replicate_to":
        if values[f"proxmox_{name}"] and not re.fullmatch(_WORD, values[f"proxmox_{name}"]):
            raise Mistake(
                (f"proxmox_{name}",), f"is {show(values[f'proxmox_{name}'])}, which is not a name in Proxmox."
            )
    if values["proxmox_replicate_to"] == values["proxmox_node"]:
        raise Mistake(("proxmox_replicate_to",), "is the guest's own node. Name another.")
    limits = {"vlan": (1, 4094), "vm_id": (100, 999_999_999), "cores": (1, 128), "memory_gb": (1, 1 << 14)}
    for name, (low, high) in (limits | {"root_gb": (4, 1 << 17), "data_gb": (1, 1 << 17)}).items():
        if (value := values[f"proxmox_{name}"]) is not None and not low <= value <= high:
            raise Mistake((f"proxmox_{name}",), f"is {value}, and must be from {low} to {high}.")
    for index, entry in enumerate(values["proxmox_egress"]):
        if not (parts := re.fullmatch(r"[\w.-]+(?:/\d\d?)?:(\d{1,5})", entry)) or not 1 <= int(parts[1]) <= 65535:
            raise Mistake(("proxmox_egress", index), f"is {show(entry)}. Write it like 192.168.1.5:443.")
    for index, entry in enumerate(values["proxmox_ssh_from"] or [""]):
        try:
            ipaddress.IPv4Network(entry)
        except ValueError:
            raise Mistake(("proxmox_ssh_from", index), f"is {show(entry)}. Write it like 192.168.1.0/24.") from None
    if values["proxmox_token_secret"] and not values["vault_address"]:
        raise Mistake(("proxmox_token_secret",), "needs vault_address: our own Vault doesn't exist before its guest.")
    if len(values["proxmox_state_backend"]) > 1:
        raise Mistake(("proxmox_state_backend",), "must name one backend, like {s3: {bucket: NAME}}.")


def _address(values: Mapping[str, Any], name: str, example: str) -> ipaddress.IPv4Interface:
    try:
        return ipaddress.IPv4Interface(values[name])
    except ValueError:
        raise Mistake((name,), f"is {show(values[name])}, which is not an IPv4 address like {example}.") from None
