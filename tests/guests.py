"""Real LXCs that no site made: what stands behind the stand-in Proxmox, and the ssh provider's existing hosts.

They share one bridge, and have no store mounted. Each method runs as root, by way of this file.
"""

import json
import secrets
import shutil
import subprocess
import sys
import threading
from pathlib import Path

from hermes_sidecars.files import drafted, locked
from hermes_sidecars.programs import run
from hermesctl.local import image, machine, sites
from hermesctl.local.lot import LOCK
from hermesctl.paths import DOWNLOADS
from hermesctl.store import build
from tests.sites import ROOT, SUDO

UBUNTU = "http://archive.ubuntu.com/ubuntu"
KEYRING = f"{UBUNTU}/pool/main/u/ubuntu-keyring/ubuntu-keyring_2021.03.26_all.deb"
KEYRING_SHA256 = "0d0e7ed6b112f5d03eabf3c7eb01ebdacf9c57714b279e90495cfc58c8c4520f"


class Guests:
    def __init__(self):
        self._id, self._one_at_a_time = secrets.token_hex(4), threading.Lock()
        self.network = self.claim()

    def __getattr__(self, verb):
        def as_root(*arguments):
            command = [*SUDO, sys.executable, "-Bm", "tests.guests", self._id, verb, json.dumps(arguments)]
            with self._one_at_a_time:
                return json.loads(subprocess.check_output(command, cwd=ROOT))

        return as_root

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.clear()


class AsRoot:
    def __init__(self, lot):
        self.lot = sites.Lot(lot)

    def claim(self):
        """Returns the first three numbers of the guests' addresses. This machine has .1."""
        with locked(LOCK):
            machine.prepare()
            image.ensure()
            self.lot.claim({}, "tests")
            self.lot.bridge.up()
        return str(self.lot.bridge.subnet[0]).removesuffix(".0")

    def start(self, name, address, keys, volume=None, ubuntu=False):
        guest = self.lot.guest(name)
        if not guest.folder.exists():
            guest.create(_ubuntu() if ubuntu else image.ensure(), f"guest{name}", "\n".join(keys))
        guest.start(
            f"guest{name}",
            self.lot.bridge,
            address := self.lot.bridge.subnet[int(address.split(".")[3])],
            [self.lot.volume(name, volume)] if volume else [],
        )
        guest.await_ssh(address)
        return guest.host_key

    def filter(self, name, rules):
        pid = run("lxc-info", *self.lot.guest(name)._named, "--pid", "--no-humanize").strip()
        run("nsenter", "--net", f"--target={pid}", "nft", "-f", "-", stdin=rules)

    def stop(self, name):
        self.lot.guest(name).stop()

    def delete(self, name):
        self.stop(name)
        for folder in self.lot.guest(name).folder, self.lot.folder / "volumes" / name:
            shutil.rmtree(folder)

    def clear(self):
        sites.destroy(self.lot.id, "tests", data=True, purge=False)


def _ubuntu():
    """22.04, the oldest that we support, with its Python 3.10."""
    if not (folder := DOWNLOADS / "images/jammy-with-apt-for-tests").exists():
        with drafted(folder) as draft:
            run(
                "dpkg-deb",
                "--extract",
                build.download(KEYRING, KEYRING_SHA256, DOWNLOADS),
                keys := Path("/tmp", secrets.token_hex(8)),
            )
            options = [
                "--variant=minbase",
                "--include=systemd,systemd-sysv,dbus,openssh-server,python3,ca-certificates,sudo,iproute2,procps",
                "--include=apt,ubuntu-keyring",
            ]
            source = f"deb [signed-by={keys}/usr/share/keyrings/ubuntu-archive-keyring.gpg] {UBUNTU} jammy main"
            run("unshare", "--mount", "mmdebstrap", *options, "jammy", draft / "rootfs", source)
            shutil.rmtree(keys)
            (draft / "rootfs/etc/apt/sources.list").write_text(f"deb {UBUNTU} jammy main\n")
            image.make_fit(draft / "rootfs")
    return folder / "rootfs"


if __name__ == "__main__":
    print(json.dumps(getattr(AsRoot(sys.argv[1]), sys.argv[2])(*json.loads(sys.argv[3]))))
