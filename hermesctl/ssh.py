"""The one way to reach a host. Ansible and testinfra use the same configuration, and share its connections."""

import json
import os
import shlex
from collections.abc import Callable
from typing import Any, NoReturn

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import replace
from hermes_sidecars.programs import attempt, follow
from hermesctl.paths import USER_CACHE
from hermesctl.site import Site

UNREACHABLE = 255


def configure(site: Site, hosts: dict[str, dict[str, Any]]) -> None:
    known_hosts = site.state / "known_hosts"
    replace(known_hosts, "".join(f"{name} {host['host_key']}\n" for name, host in hosts.items()))
    entries = [f"Host {name}\n  HostName {host['address']}\n  HostKeyAlias {name}\n" for name, host in hosts.items()]
    shared = f"""Host *
  User root
  IdentityFile "{site.key}"
  IdentitiesOnly yes
  UserKnownHostsFile "{known_hosts}"
  StrictHostKeyChecking yes
  BatchMode yes
  ConnectTimeout 5
  ServerAliveInterval 5
  ServerAliveCountMax 6
  ControlMaster auto
  ControlPersist 10m
  ControlPath "{USER_CACHE}/{site.id}-%n"
  LogLevel ERROR
"""
    USER_CACHE.mkdir(mode=0o700, parents=True, exist_ok=True)
    replace(site.ssh_config, "".join([*entries, shared]))


def disconnect(site: Site) -> None:
    for host in site.hosts():
        attempt(*_ssh(site, host, "-O", "exit"))


def ask(site: Site, host: str, *argv: str, stdin: str = "", progress: Callable[[str], None] | None = None) -> Any:
    """Run one of our commands on a host, and read its JSON. `progress` gets each line of its standard error."""
    command = *_ssh(site, host), shlex.join(argv)
    result = follow(*command, progress=progress) if progress else attempt(*command, stdin=stdin)
    if result.returncode == UNREACHABLE:
        raise Problem(f"{host} can't be reached ({result.stderr.strip()}). Run: {site.command('up')}")
    try:
        return json.loads(result.stdout)
    except ValueError:
        said = result.stderr.strip().removeprefix("error: ") or f"{argv[0]} exited with {result.returncode}"
        raise Problem(f"{host}: {said}") from None


def hand_over(site: Site, host: str, command: str) -> NoReturn:
    """Become an ssh session, so that input, output and the exit code pass through untouched."""
    terminal = ["-t"] if os.isatty(0) and os.isatty(1) else []
    os.execvp("ssh", [*_ssh(site, host, *terminal), *([command] if command else [])])


def _ssh(site: Site, host: str, *options: str) -> list[str]:
    if host not in site.hosts():
        site.host_in("agents")
        raise Problem(f"this site has no host {host!r}. It has {', '.join(site.hosts())}.")
    USER_CACHE.mkdir(mode=0o700, parents=True, exist_ok=True)
    return ["ssh", "-F", str(site.ssh_config), *options, "--", host]
