"""A site's guests, volumes and bridge, as this machine keeps them."""

import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import locked, read_json, replace
from hermesctl.local import image, keeper, machine
from hermesctl.local.lot import LOCK, Lot, lots
from hermesctl.paths import BACKUPS, DOWNLOADS, MODELS, SITES, STORE
from hermesctl.progress import say, step
from hermesctl.store import stock
from hermesctl.store.releases import releases


def up(site_id: str, path: str, operator_key: str, hosts: dict[str, dict[str, Any]]) -> dict[str, Any]:
    """Have exactly these guests running, now and after the machine's next start."""
    with _lot(site_id, path) as lot:
        machine.prepare()
        lot.claim(hosts, path)
        for guest in set(lot.guests()) - {lot.guest(host) for host in hosts}:
            guest.stop()
            _remove(guest.folder)
        rootfs = None if all(lot.guest(host).folder.exists() for host in hosts) else image.ensure()
        for shared in STORE, MODELS:
            shared.mkdir(parents=True, exist_ok=True)
        if any(needs["writes"] for needs in hosts.values()):
            BACKUPS.mkdir(exist_ok=True)
            (BACKUPS / site_id).mkdir(mode=0o700, exist_ok=True)
            replace(BACKUPS / f"{site_id}.site", path, 0o644)
        lot.connect()

        def start(host: str) -> dict[str, str]:
            guest, address = lot.guest(host), lot.address(host)
            if rootfs and not guest.folder.exists():
                guest.create(rootfs, host, operator_key)
            lot.start(host)
            guest.await_ssh(address)
            return {"address": str(address), "host_key": guest.host_key, "machine": str(lot.bridge.subnet[1])}

        with step(f"Start {', '.join(hosts)}"), ThreadPoolExecutor() as pool:
            started = dict(zip(hosts, pool.map(start, hosts), strict=True))
        keeper.install(lot, releases()["keeper"].path) if hosts else keeper.remove(lot)
        return started


def down(site_id: str, path: str) -> None:
    with _lot(site_id, path) as lot, step("Stop the guests"):
        keeper.remove(lot)
        lot.stop()


def destroy(site_id: str, path: str, data: bool, purge: bool) -> None:
    with _lot(site_id, path) as lot:
        users = [other.record["path"] for other in lots() if other.id != lot.id and other.guests()]
        if purge and users:
            raise Problem(f"other sites run from the shared caches: {', '.join(users)}. Leave out --purge.")
        with step("Remove the guests" + (" and their data" if data else "")):
            keeper.remove(lot)
            lot.stop()
            _remove(lot.folder / "guests")
            if data:
                _remove(lot.folder)
                if not any((BACKUPS / site_id).glob("snapshots/*")):  # There is nothing in it to keep.
                    _remove(BACKUPS / site_id)
                    (BACKUPS / f"{site_id}.site").unlink(missing_ok=True)
        if purge:
            with locked(stock.LOCK), step("Remove the shared caches"):
                for cache in STORE, MODELS, DOWNLOADS:
                    _remove(cache)
                machine.return_id_range()
                with suppress(OSError):  # They stay while any site's data or backups do.
                    SITES.rmdir()
                    BACKUPS.rmdir()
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
