"""Install the distribution's packages on a host that may have no way out: apt goes through our SSH connection."""

import secrets

from hermes_sidecars.programs import run
from hermesctl import ssh
from hermesctl.site import Site

# Squid's own service is masked first: it would be a way out for anyone on the host.
INSTALL = """set -e; export DEBIAN_FRONTEND=noninteractive
apt() {{ apt-get -qq -o DPkg::Lock::Timeout=300 -o Acquire::http::Proxy={proxy} \
  -o Acquire::https::Proxy={proxy} "$@"; }}
{mask}apt update; apt install -y --no-install-recommends {names}"""


def install(site: Site, host: str, names: list[str]) -> None:
    port = 20000 + secrets.randbelow(10000)
    mask = "systemctl mask squid.service; " if "squid" in names else ""
    script = INSTALL.format(proxy=f"socks5h://127.0.0.1:{port}", mask=mask, names=" ".join(names))
    # Not on the shared connection, where the forwarding would outlast the command.
    run(*ssh.command(site, host, "-Snone", f"-R{port}", "-oExitOnForwardFailure=yes"), ssh.as_root(site, host, script))
