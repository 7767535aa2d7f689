"""One site's share of the machine. The keeper uses this too, so it needs only the standard library."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path
from typing import Any

from hermes_sidecars.files import read_json, write_json
from hermesctl.local import machine, network, nvidia
from hermesctl.local.guest import Guest, Mount
from hermesctl.paths import SITES

LOCK = Path("/run/hermes-homelab.lock")


class Lot:
    def __init__(self, site_id: str) -> None:
        self.id = site_id
        self.folder = SITES / site_id
        self.record: dict[str, Any] = read_json(self.folder / "site.json", {})

    @property
    def bridge(self) -> network.Bridge:
        return network.Bridge(f"hermes{self.id}", IPv4Network(self.record["subnet"]))

    def address(self, host: str) -> IPv4Address:
        return self.bridge.subnet[int(self.record["addresses"][host])]

    def guest(self, host: str) -> Guest:
        return Guest(self.folder / "guests" / f"{self.id}-{host}")

    def guests(self) -> list[Guest]:
        return [Guest(folder) for folder in self.folder.glob(f"guests/{self.id}-*")]

    def claim(self, hosts: dict[str, dict[str, Any]], path: str) -> None:
        """Give the site a subnet and each host an address, for good, and remember what each needs.

        That is `volumes`; `reads` and `writes`, from its folders to this machine's; `gpu`; and `ports` of our loopback.
        """
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.chmod(0o710)  # Guests' root must pass through; the machine's users must not.
        os.chown(self.folder, 0, machine.ID_BASE)
        if "subnet" not in self.record:
            others = [lot.bridge.subnet for lot in lots() if lot.record]
            self.record["subnet"] = str(network.free_subnet([*others, *network.routed()]))
        addresses = self.record.setdefault("addresses", {})
        for host in hosts:
            addresses.setdefault(host, 10 + len(addresses))
        self.record |= {"path": path, "hosts": hosts}
        write_json(self.folder / "site.json", self.record)

    def volume(self, host: str, target: str) -> Mount:
        source = self.folder / "volumes" / host / Path(target).name
        source.mkdir(parents=True, exist_ok=True)
        if source.stat().st_uid < machine.ID_BASE:
            os.chown(source, machine.ID_BASE, machine.ID_BASE)
        return Mount(source, Path(target), writable=True)

    def connect(self) -> None:
        hosts = self.record["hosts"].items()
        self.bridge.up([(str(self.address(host)), port) for host, needs in hosts for port in needs["ports"]])

    def start(self, host: str) -> None:
        needs = self.record["hosts"][host]
        mounts = [Mount(Path(source), Path(target)) for target, source in needs["reads"].items()]
        mounts += nvidia.mounts() if needs["gpu"] else []
        mounts += [self.volume(host, volume) for volume in needs["volumes"]]
        for target, source in needs["writes"].items():
            if (folder := Path(source)).is_dir():  # A disk that is away must not keep Vault from starting.
                with suppress(OSError):  # A NAS may not allow it.
                    if not any(folder.iterdir()):
                        os.chown(folder, machine.ID_BASE, machine.ID_BASE)
                mounts.append(Mount(folder, Path(target), writable=True))
        self.guest(host).start(host, self.bridge, self.address(host), mounts)

    def stop(self) -> None:
        if self.record:
            with ThreadPoolExecutor() as pool:
                list(pool.map(Guest.stop, self.guests()))
            self.bridge.down()


def lots() -> list[Lot]:
    return [Lot(folder.name) for folder in SITES.glob("[!.]*")]
