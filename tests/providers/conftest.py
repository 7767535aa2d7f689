import re
import shlex
import subprocess
from types import SimpleNamespace

import pytest

from hermesctl.paths import USER_CACHE
from tests.guests import Guests
from tests.sites import ROOT, USE_ONE_CORE


@pytest.fixture(scope="session")
def documented_privileges():
    return (
        re.search(r'role add Hermes --privs "([^"]+)"', (ROOT / "docs/proxmox.md").read_text())[1]
        .replace("\\", " ")
        .split()
    )


@pytest.fixture(scope="session")
def guests():
    with Guests() as made:
        yield made


@pytest.fixture(scope="session")
def box(guests, tmp_path_factory):
    """An existing Debian 13 host, whose key the operator has accepted, with a firewall rule and a user of its own."""
    home = tmp_path_factory.mktemp("laptop")
    (home / ".ssh").mkdir()
    subprocess.run(["ssh-keygen", "-qt", "ed25519", "-N", "", "-f", home / "key"], check=True)

    def existing(name, number, **options):
        address = f"{guests.network}.{number}"
        host_key = guests.start(name, address, [(home / "key.pub").read_text()], None, options.get("ubuntu", False))
        with (home / ".ssh/known_hosts").open("a") as known:
            print(address, host_key, file=known)
        ssh = [
            "ssh",
            "-F/dev/null",
            f"-i{home}/key",
            f"-oUserKnownHostsFile={home}/.ssh/known_hosts",
            f"root@{address}",
        ]
        login = {"ansible_host": address, "ansible_user": "root", "ansible_ssh_private_key_file": str(home / "key")}
        return SimpleNamespace(
            login={"host_provider": "ssh", **login},
            run=lambda line: subprocess.check_output([*ssh, line], text=True).strip(),
            env={"HOME": str(home), "XDG_CACHE_HOME": str(USER_CACHE.parent)},
            ssh=shlex.join(ssh),
            another=existing,
        )

    host = existing("box", 50)
    # Nothing may be downloaded on a host. This rule of the owner's sees to it, and must outlast us.
    chain = f"type filter hook output priority 0; ip daddr != {{ 127.0.0.0/8, {guests.network}.0/24 }} reject;"
    host.run(f"useradd -u 2001 someone; nft 'table inet owners {{ chain out {{ {chain} }}; }}'")
    host.run(USE_ONE_CORE)
    return host
