"""The root filesystem that guests are copied from: Debian, verified by its archive keys."""

import hashlib
import os
import stat
from pathlib import Path

from hermes_sidecars.files import drafted
from hermes_sidecars.programs import run
from hermesctl.local.machine import ID_BASE, KEYRING
from hermesctl.paths import DOWNLOADS
from hermesctl.progress import step

PACKAGES = "systemd,systemd-sysv,dbus,openssh-server,python3,ca-certificates,iproute2,procps,curl,git,less,nftables"
PACKAGES += ",squid"
# These fail in any unprivileged container, or would race the address that LXC has set.
MASKED = ["sys-kernel-debug.mount", "sys-kernel-config.mount", "sys-kernel-tracing.mount", "dev-mqueue.mount"]
MASKED += ["systemd-modules-load.service", "systemd-journald-audit.socket", "console-getty.service", "getty.target"]
MASKED += ["squid.service"]  # An agent's host runs it under a unit of ours.
MEGABYTES = 380


def _suite() -> str:
    """Debian 13, unless the machine's keyring is too old to verify it, as Ubuntu 22.04's is."""
    return "trixie" if any(KEYRING.parent.glob("debian-archive-bookworm-*")) else "bookworm"


def location() -> Path:
    recipe = hashlib.sha256(repr((PACKAGES, MASKED)).encode()).hexdigest()[:12]
    return DOWNLOADS / "images" / f"{_suite()}-{recipe}"


def ensure() -> Path:
    if not location().exists():
        with step("Build the guests' Debian image"), drafted(location()) as draft:
            draft.chmod(0o700)  # It will hold setuid programs.
            root = draft / "rootfs"
            # In its own mount namespace, so that no mount outlives it if it is killed.
            options = ["--variant=minbase", f"--include={PACKAGES}", f"--keyring={KEYRING}"]
            run("unshare", "--mount", "mmdebstrap", *options, _suite(), root)
            make_fit(root)
    return location() / "rootfs"


def make_fit(root: Path) -> None:
    """For an unprivileged container, and for copying."""
    for unit in MASKED:
        (root / "etc/systemd/system" / unit).symlink_to("/dev/null")
    for identity in [*root.glob("etc/ssh/ssh_host_*"), root / "var/lib/dbus/machine-id"]:
        identity.unlink(missing_ok=True)
    (root / "etc/resolv.conf").unlink(missing_ok=True)  # LXC won't mount over a link.
    (root / "etc/resolv.conf").touch()
    # All are read first: a file with two links must be shifted once.
    for path, found in [(path, path.lstat()) for path in (root, *root.rglob("*"))]:
        os.lchown(path, found.st_uid + ID_BASE, found.st_gid + ID_BASE)
        if found.st_mode & (stat.S_ISUID | stat.S_ISGID):
            path.chmod(found.st_mode)  # chown cleared the bit.
