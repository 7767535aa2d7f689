"""One LXC."""

import os
import shlex
import socket
import time
import uuid
from dataclasses import dataclass
from ipaddress import IPv4Address
from pathlib import Path

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import drafted, replace
from hermes_sidecars.programs import attempt, run
from hermesctl.local import network
from hermesctl.local.machine import ID_BASE, ID_COUNT, has_apparmor

BOOT_SECONDS = 60
SHUTDOWN_SECONDS = 120


@dataclass(frozen=True)
class Mount:
    source: Path
    target: Path
    writable: bool = False

    def __str__(self) -> str:
        source, target = (str(path).replace(" ", r"\040") for path in (self.source, self.target.relative_to("/")))
        kind = "dir" if self.source.is_dir() else "file"
        return f"{source} {target} none bind,{'rw' if self.writable else 'ro'},create={kind} 0 0"


@dataclass(frozen=True)
class Guest:
    folder: Path

    @property
    def host_key(self) -> str:
        return (self.folder / "host_key.pub").read_text().strip()

    @property
    def running(self) -> bool:
        return attempt("lxc-info", *self._named, "--state", "--no-humanize").stdout.strip() not in ("", "STOPPED")

    def create(self, image: Path, hostname: str, operator_key: str) -> None:
        """The only time that we write inside a guest: once it has run, its links can't be trusted."""
        with drafted(self.folder) as draft:
            root = draft / "rootfs"
            run("cp", "--archive", "--reflink=auto", image, root)
            key = root / "etc/ssh/ssh_host_ed25519_key"
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "", "-f", key)
            (draft / "host_key.pub").write_text(key.with_suffix(".pub").read_text())
            files = {
                "etc/hostname": hostname,
                "etc/hosts": f"127.0.0.1 localhost\n::1 localhost\n127.0.1.1 {hostname}",
                "etc/machine-id": uuid.uuid4().hex,
                "etc/ssh/sshd_config.d/guest.conf": f"HostKey /{key.relative_to(root)}\nPasswordAuthentication no",
                "root/.ssh/authorized_keys": operator_key,
            }
            (root / "root/.ssh").mkdir(mode=0o700, exist_ok=True)
            for name, text in files.items():
                (root / name).write_text(text + "\n")
            for path in (key, root / "root/.ssh", *(root / name for name in files)):
                os.chown(path, ID_BASE, ID_BASE)

    def start(self, hostname: str, bridge: network.Bridge, address: IPv4Address, mounts: list[Mount]) -> None:
        """Have it running with this configuration, which takes a restart if it runs with another."""
        resolver = Mount(self.folder / "resolv.conf", Path("/etc/resolv.conf"))
        if not resolver.source.exists() or resolver.source.read_text() != network.resolv_conf():
            resolver.source.write_text(network.resolv_conf())  # In place, so that a running guest sees it.
        # A guest's root makes its mounts, and may not pass through a private home. So each folder is lent to it first.
        lent = {
            m: self.folder / "lent" / m.source.relative_to("/")
            for m in mounts
            if m.source.is_dir() and not m.source.is_relative_to(self.folder.parents[1])
        }
        mounts = [Mount(lent[mount], mount.target, mount.writable) if mount in lent else mount for mount in mounts]
        for place in lent.values():
            place.mkdir(parents=True, exist_ok=True)
        config, wanted = self.folder / "config", self._config(hostname, bridge, address, [resolver, *mounts])
        if not config.exists() or config.read_text() != wanted:
            self.stop()
            replace(config, wanted)
        if self.running:
            return
        self._log.unlink(missing_ok=True)
        steps = [["mount", "--bind", str(mount.source), str(place)] for mount, place in lent.items()]
        if not Path("/sys/fs/cgroup/cgroup.controllers").exists():  # systemd wants cgroup2 there.
            steps.append(["mount", "-t", "cgroup2", "none", "/sys/fs/cgroup"])
        script = " && ".join(map(shlex.join, [*steps, ["lxc-start", *self._named, f"--logfile={self._log}"]]))
        # In a namespace of its own, so that the machine's mounts stay as they are.
        if attempt("unshare", "--mount", "--propagation=slave", "sh", "-c", script, start_new_session=True).returncode:
            raise self._failure("didn't start")

    def await_ssh(self, address: IPv4Address) -> None:
        deadline = time.monotonic() + BOOT_SECONDS
        while time.monotonic() < deadline:
            try:
                with socket.create_connection((str(address), 22), timeout=2):
                    return
            except OSError:
                time.sleep(0.1)
        raise self._failure(f"didn't answer on {address}:22 within {BOOT_SECONDS} s")

    def stop(self) -> None:
        if self.running:
            attempt("lxc-stop", *self._named, f"--timeout={SHUTDOWN_SECONDS}")
        if self.running:
            raise self._failure("didn't stop")

    @property
    def _named(self) -> list[str]:
        return [f"--lxcpath={self.folder.parent}", f"--name={self.folder.name}"]

    @property
    def _log(self) -> Path:
        return self.folder / "lxc.log"

    def _failure(self, what: str) -> Problem:
        log = self._log.read_text(errors="replace").splitlines()[:6] if self._log.exists() else []
        return Problem("\n".join([f"the guest {self.folder.name} {what}. LXC's log is {self._log}.", *log]))

    def _config(self, hostname: str, bridge: network.Bridge, address: IPv4Address, mounts: list[Mount]) -> str:
        lines: list[tuple[str, object]] = [
            ("include", "/usr/share/lxc/config/common.conf"),
            ("include", "/usr/share/lxc/config/userns.conf"),
            ("uts.name", hostname),
            ("rootfs.path", f"dir:{self.folder / 'rootfs'}"),
            *(("idmap", f"{kind} 0 {ID_BASE} {ID_COUNT}") for kind in "ug"),
            ("tty.max", 0),
            ("signal.halt", "SIGRTMIN+4"),
            ("net.0.type", "veth"),
            ("net.0.link", bridge.name),
            ("net.0.flags", "up"),
            ("net.0.hwaddr", "02:68:" + address.packed.hex(":")),
            ("net.0.ipv4.address", f"{address}/{bridge.subnet.prefixlen}"),
            ("net.0.ipv4.gateway", bridge.subnet[1]),
            *(("mount.entry", mount) for mount in mounts),
        ]
        if has_apparmor():  # systemd's sandboxing makes mounts that LXC's default profile denies.
            lines += [("apparmor.profile", "generated"), ("apparmor.allow_nesting", 1)]
        return "".join(f"lxc.{key} = {value}\n" for key, value in lines)
