"""The one way to reach a host. Ansible and testinfra use the same configuration, and share its connections."""

import json
import os
import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any, NoReturn

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import replace
from hermes_sidecars.programs import attempt, follow
from hermesctl.paths import USER_CACHE
from hermesctl.site import Site

UNREACHABLE, NOT_FOUND = 255, 127
_LOGIN = {"ansible_host": "HostName", "ansible_user": "User", "ansible_port": "Port"}


def configuration(site: Site, hosts: Mapping[str, Mapping[str, Any]]) -> dict[Path, str]:
    """Our guests are known by their recorded keys. An ssh host is reached as the operator's own ssh would reach it."""
    known_hosts, keys, lines = site.state / "known_hosts", [], []
    lines += [f'ControlPath "{USER_CACHE}/{site.id}-%n"', "ControlMaster auto", "ControlPersist 10m", "BatchMode yes"]
    lines += ["StrictHostKeyChecking yes", "ConnectTimeout 5", "ServerAliveInterval 5", "ServerAliveCountMax 6"]
    lines += ["LogLevel ERROR", "ForwardAgent no"]
    for name, host in sorted(hosts.items()):
        if host["provider"] == "ssh":
            lines += [
                f"Host {name}",
                *(f"  {word} {host['login'][key]}" for key, word in _LOGIN.items() if key in host["login"]),
            ]
            if identity := host["login"].get("ansible_ssh_private_key_file"):
                lines.append(f'  IdentityFile "{site.folder / Path(identity).expanduser()}"')
            lines += [
                f'  UserKnownHostsFile "{Path.home()}/.ssh/known_hosts"',
                f'  Include "{Path.home()}/.ssh/config"',
            ]
        elif "host_key" in host:
            keys.append(f"{name} {host['host_key']}\n")
            lines += [f"Host {name}", f"  HostName {host['address']}", f"  HostKeyAlias {name}", "  User root"]
            lines += [f'  IdentityFile "{site.key}"', "  IdentitiesOnly yes", f'  UserKnownHostsFile "{known_hosts}"']
    return {known_hosts: "".join(keys), site.ssh_config: "\n".join(lines) + "\n"}


def configure(site: Site) -> None:
    USER_CACHE.mkdir(mode=0o700, parents=True, exist_ok=True)
    for file, text in configuration(site, site.hosts()).items():
        replace(file, text)


def disconnect(site: Site) -> None:
    for host in site.hosts():
        attempt(*command(site, host, "-O", "exit"))


def ask(
    site: Site, host: str, *argv: str, stdin: str | IO[bytes] = "", progress: Callable[[str], None] | None = None
) -> Any:
    """Run one of our commands on a host, and read its JSON. `progress` gets each line of its standard error."""
    words = *command(site, host), as_root(site, host, shlex.join(argv))
    result = follow(*words, progress=progress) if progress else attempt(*words, stdin=stdin)
    if result.returncode == UNREACHABLE:
        raise Problem(f"{host} can't be reached ({result.stderr.strip()}). Run: {site.command('up')}")
    if result.returncode == NOT_FOUND:
        raise Problem(f"{host} isn't set up yet. Run: {site.command('up')}")
    try:
        return json.loads(result.stdout)
    except ValueError:
        said = result.stderr.strip().removeprefix("error: ") or f"{argv[0]} exited with {result.returncode}"
        raise Problem(f"{host}: {said}") from None


def hand_over(site: Site, host: str, line: str) -> NoReturn:
    """Become an ssh session, so that input, output and the exit code pass through untouched."""
    terminal = ["-t"] if os.isatty(0) and os.isatty(1) else []
    os.execvp("ssh", [*command(site, host, *terminal), *filter(None, [as_root(site, host, line)])])


def as_root(site: Site, host: str, line: str) -> str:
    """A line for the host's shell, or with none, its login."""
    if not site.hosts()[host].get("sudo"):
        return line
    return f"sudo -n -H bash -c {shlex.quote(line)}" if line else "sudo -n -i"


def command(site: Site, host: str, *options: str) -> list[str]:
    if host not in site.hosts():
        site.host_in("agents")
        raise Problem(f"this site has no host {host!r}. It has {', '.join(site.hosts())}.")
    USER_CACHE.mkdir(mode=0o700, parents=True, exist_ok=True)
    return ["ssh", "-F", str(site.ssh_config), *options, "--", host]
