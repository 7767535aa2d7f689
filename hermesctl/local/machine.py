"""What this machine needs before it can host guests."""

import fcntl
import os
import platform
import shutil
import sys
from pathlib import Path

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import replace
from hermes_sidecars.programs import attempt, run
from hermesctl.progress import step

ID_BASE, ID_COUNT = 1_900_000_000, 65536
"""Guests' users, as the machine sees them: above the ranges that useradd and systemd hand out."""
ID_RANGE = f"{ID_BASE}-{ID_BASE + ID_COUNT - 1}"
ID_FILES, ID_LINE = (Path("/etc/subuid"), Path("/etc/subgid")), f"root:{ID_BASE}:{ID_COUNT}"
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
PACKAGES = {
    "lxc-start": "lxc",
    "newuidmap": "uidmap",
    "mmdebstrap": "mmdebstrap",
    "nft": "nftables",
    "ip": "iproute2",
    "gpg": "gpg",
    "ssh-keygen": "openssh-client",
    str(KEYRING): "debian-archive-keyring",
}


def obstacle() -> str | None:
    """Why this machine can't host guests, if it can't. Needs no root."""
    if sys.platform != "linux":
        return f"it runs {platform.system()}, and LXC needs Linux"
    if not shutil.which("apt-get"):
        return "it has no apt-get, with which LXC is installed"
    if Path("/proc/self/uid_map").read_text().split() != ["0", "0", "4294967295"]:
        return "it is itself an unprivileged container"
    if Path("/proc/sys/user/max_user_namespaces").read_text().strip() == "0":
        return "its user namespaces are switched off (sysctl user.max_user_namespaces)"
    if os.geteuid() and not shutil.which("sudo"):
        return "you aren't root, and there is no sudo"
    if not os.geteuid() and attempt("unshare", "--net", "--mount", "true").returncode:
        return "root may not make namespaces here, as in a Docker container"
    return None


def settle_as_root() -> None:
    os.environ["PATH"] = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
    os.umask(0o022)
    os.chdir("/")


def has_apparmor() -> bool:
    switch = Path("/sys/module/apparmor/parameters/enabled")
    return switch.exists() and switch.read_text().strip() == "Y"


def prepare() -> None:
    install(PACKAGES | ({"apparmor_parser": "apparmor"} if has_apparmor() else {}))
    if not _has_id_range():
        run("usermod", "--add-subuids", ID_RANGE, "--add-subgids", ID_RANGE, "root")


def return_id_range() -> None:
    """usermod takes no range from a user who has a process, as root always does. So we edit, under its lock."""
    with Path("/etc/.pwd.lock").open("a") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        for file in filter(Path.exists, ID_FILES):
            if ID_LINE in (lines := file.read_text().splitlines()):
                replace(file, "".join(f"{line}\n" for line in lines if line != ID_LINE), 0o644)


def _has_id_range() -> bool:
    for file in ID_FILES:
        file.touch()  # usermod won't make them.
    return all(ID_LINE in file.read_text().split() for file in ID_FILES)


def install(needs: dict[str, str]) -> None:
    """`needs` maps a program, or a file's path, to the package that brings it."""
    packages = [package for need, package in needs.items() if not (shutil.which(need) or Path("/", need).is_file())]
    if not packages:
        return
    apt = ["apt-get", "-o", "DPkg::Lock::Timeout=300", "-qy"]
    with step(f"Install {', '.join(packages)}"):
        attempt(*apt, "update")  # Any one stale third-party source fails this, and needn't stop us.
        try:
            # In its own session, so that Ctrl-C doesn't leave dpkg half-way.
            env = {"DEBIAN_FRONTEND": "noninteractive"}
            run(*apt, "install", "--no-install-recommends", *packages, env=env, start_new_session=True)
        except Problem as problem:
            raise Problem(f"could not install {', '.join(packages)}. {problem}") from None
    if "lxc" in packages and Path("/run/systemd/system").exists():
        attempt("systemctl", "disable", "--now", "lxc-net.service")  # It makes a bridge that we have no use for.
