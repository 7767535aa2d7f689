"""A site's guests, volumes and bridge, as this machine keeps them."""

import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path
from typing import Any

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import locked, read_json, write_json
from hermesctl.local import image, machine, network, nvidia
from hermesctl.local.guest import Guest, Mount
from hermesctl.paths import DOWNLOADS, MODELS, SITES, STORE
from hermesctl.progress import say, step
from hermesctl.store import stock

LOCK = Path("/run/hermes-homelab.lock")


class Lot:
    """One site's share of the machine."""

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

    def claim(self, hosts: list[str], path: str) -> None:
        """Give the site a subnet and each host an address, for good."""
        self.folder.mkdir(parents=True, exist_ok=True)
        self.folder.chmod(0o710)  # Guests' root must pass through; the machine's users must not.
        os.chown(self.folder, 0, machine.ID_BASE)
        if "subnet" not in self.record:
            others = [lot.bridge.subnet for lot in _lots() if lot.record]
            self.record["subnet"] = str(network.free_subnet([*others, *network.routed()]))
        addresses = self.record.setdefault("addresses", {})
        for host in hosts:
            addresses.setdefault(host, 10 + len(addresses))
        write_json(self.folder / "site.json", {**self.record, "path": path})

    def volume(self, host: str, target: str) -> Mount:
        source = self.folder / "volumes" / host / Path(target).name
        source.mkdir(parents=True, exist_ok=True)
        if source.stat().st_uid < machine.ID_BASE:
            os.chown(source, machine.ID_BASE, machine.ID_BASE)
        return Mount(source, Path(target), writable=True)

    def stop(self) -> None:
        if self.record:
            with ThreadPoolExecutor() as pool:
                list(pool.map(Guest.stop, self.guests()))
            self.bridge.down()


def up(site_id: str, path: str, operator_key: str, hosts: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Have exactly these guests running.

    Each host has `volumes`; `reads`, from its own folders to this machine's; `gpu`; and `ports` of our loopback.
    """
    with _lot(site_id, path) as lot:
        machine.prepare()
        lot.claim(list(hosts), path)
        for guest in set(lot.guests()) - {lot.guest(host) for host in hosts}:
            guest.stop()
            _remove(guest.folder)
        rootfs = None if all(lot.guest(host).folder.exists() for host in hosts) else image.ensure()
        for shared in STORE, MODELS:
            shared.mkdir(parents=True, exist_ok=True)
        lot.bridge.up([(str(lot.address(host)), port) for host, needs in hosts.items() for port in needs["ports"]])

        def start(host: str) -> dict[str, str]:
            guest, address = lot.guest(host), lot.address(host)
            if rootfs and not guest.folder.exists():
                guest.create(rootfs, host, operator_key)
            mounts = [Mount(Path(source), Path(target)) for target, source in hosts[host]["reads"].items()]
            mounts += nvidia.mounts() if hosts[host]["gpu"] else []
            guest.start(host, lot.bridge, address, mounts + [lot.volume(host, v) for v in hosts[host]["volumes"]])
            guest.await_ssh(address)
            return {"address": str(address), "host_key": guest.host_key, "machine": str(lot.bridge.subnet[1])}

        with step(f"Start {', '.join(hosts)}"), ThreadPoolExecutor() as pool:
            return dict(zip(hosts, pool.map(start, hosts), strict=True))


def down(site_id: str, path: str) -> None:
    with _lot(site_id, path) as lot, step("Stop the guests"):
        lot.stop()


def destroy(site_id: str, path: str, data: bool, purge: bool) -> None:
    with _lot(site_id, path) as lot:
        users = [other.record["path"] for other in _lots() if other.id != lot.id and other.guests()]
        if purge and users:
            raise Problem(f"other sites run from the shared caches: {', '.join(users)}. Leave out --purge.")
        with step("Remove the guests" + (" and their data" if data else "")):
            lot.stop()
            _remove(lot.folder / "guests")
            if data:
                _remove(lot.folder)
        if purge:
            with locked(stock.LOCK), step("Remove the shared caches"):
                for cache in STORE, MODELS, DOWNLOADS:
                    _remove(cache)
                machine.return_id_range()
                with suppress(OSError):  # They stay while any site's data does.
                    SITES.rmdir()
                    SITES.parent.rmdir()


@contextmanager
def _lot(site_id: str, path: str) -> Iterator[Lot]:
    with locked(LOCK, lambda: say("Waiting for another run to finish with this machine …")):
        lot = Lot(site_id)
        owner = lot.record.get("path", path)
        if owner != path and read_json(Path(owner) / ".state/site.json", {}).get("id") == site_id:
            raise Problem(
                f"{path} is a copy of the site {owner}, and would take its guests. "
                f"Delete {path}/.state to make it a site of its own."
            )
        yield lot


def _lots() -> list[Lot]:
    return [Lot(folder.name) for folder in SITES.glob("[!.]*")]


def _remove(folder: Path) -> None:
    """Renamed first: what an interruption leaves must not pass for a whole guest, volume or release."""
    doomed = folder.with_name(f".{folder.name}.removing")
    if doomed.exists():
        shutil.rmtree(doomed)
    if folder.is_symlink() or folder.is_mount():  # Someone gave it a disk of its own.
        for child in folder.glob("[!.]*"):
            _remove(child)
    elif folder.exists():
        shutil.rmtree(folder.rename(doomed))
