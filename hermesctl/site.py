"""A site: a folder that is an Ansible inventory, with its keys and state in `.state`."""

import os
import re
import secrets
from contextlib import AbstractContextManager
from functools import cached_property
from pathlib import Path
from typing import Any
lazy import shlex

lazy import yaml

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import locked, read_json, replace, write_json
from hermes_sidecars.programs import run
from hermesctl.groups import OPS_GROUPS
from hermesctl.paths import COMMAND, IN_CHECKOUT, SHARE
lazy from hermesctl.settings import jobs, reference

FORMAT = 1
TEMPLATE_FILES = "group_vars/all.yml", "hosts.yml"
PROVISIONED, SCHEMA = "provisioned.yml", "settings.schema.json"


def default_folder() -> Path:
    if chosen := os.environ.get("HERMESCTL_SITE"):
        return Path(chosen)
    return SHARE / "inventories/local" if IN_CHECKOUT else Path.home() / ".config/hermes-homelab/site"


class Site:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.expanduser().resolve()
        self.state = self.folder / ".state"
        self.key = self.state / "id_ed25519"
        self.recovery_key_file = self.state / "recovery-key"
        self.ssh_config = self.state / "ssh_config"
        self.settings_file = self.folder / "group_vars/all.yml"
        if any(character in str(self.folder) for character in '"%$,{\\\n'):
            raise Problem(f'{self.folder}: ssh and Ansible would misread this path. Use one without " % $ , {{ or \\.')

    @property
    def exists(self) -> bool:
        return (self.folder / "hosts.yml").is_file()

    def command(self, words: str) -> str:
        """What the operator should type to run `words` on this site."""
        option = "" if self.folder == default_folder().resolve() else f" --site {shlex.quote(str(self.folder))}"
        return f"{COMMAND}{option} {words}"

    def create(self, provider: str, model: dict[str, Any] | None = None) -> None:
        """With a `model` on a server that exists already, the site has no GPU host."""
        (self.folder / "group_vars").mkdir(parents=True, exist_ok=True)
        settings, hosts = ((SHARE / "inventories" / provider / name).read_text() for name in TEMPLATE_FILES)
        replace(self.folder / SCHEMA, reference.json_schema(), 0o644)
        settings = f"# yaml-language-server: $schema=../{SCHEMA}\n{settings}"
        settings += "\n" + yaml.safe_dump({jobs.ZONE: jobs.own_zone()})
        if model:
            settings += "\n" + yaml.safe_dump({"brain_models": {"main": model}}, sort_keys=False)
            hosts = re.sub(r"(#.*\n)*gpu_hosts:\n  hosts:\n.*\n", "", hosts).replace("    gpu:", "    vault:")
        for name, text in zip(TEMPLATE_FILES, (settings, hosts), strict=True):
            if not (self.folder / name).exists():
                replace(self.folder / name, text, 0o644)
        with (self.folder / ".gitignore").open("a") as ignored:
            ignored.write(f"\n.state/\n{PROVISIONED}\n")

    def lock(self) -> AbstractContextManager[None]:
        def refuse() -> None:
            raise Problem(f"another hermesctl is changing {self.folder}. Wait for it to finish.")

        self.state.mkdir(mode=0o700, exist_ok=True)
        self.state.chmod(0o700)
        (self.state / ".gitignore").write_text("*\n")
        return locked(self.state / "lock", refuse)

    @cached_property
    def _record(self) -> dict[str, Any]:
        file = self.state / "site.json"
        try:
            record: dict[str, Any] = read_json(file, {"format": FORMAT, "hosts": {}})
        except ValueError as error:
            raise Problem(f"{file} is damaged ({error}). Restore it from a backup.") from None
        if record["format"] > FORMAT:
            raise Problem(f"{file} has format {record['format']}, from a newer release. Upgrade hermes-homelab.")
        return record

    @property
    def id(self) -> str:
        """Names the site's bridge, guests and volumes. Made on first use, under the lock."""
        if "id" not in self._record:
            if (self.folder / ".state.sealed").exists():
                raise Problem(
                    f"this site exists already, and a new id would double it. Run: {self.command('state open')}"
                )
            self._save(id=secrets.token_hex(4))
        return str(self._record["id"])

    def public_key(self) -> str:
        if not self.key.exists():
            run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "hermesctl", "-f", self.key)
        return run("ssh-keygen", "-y", "-f", self.key).strip()

    def recovery_key(self) -> str:
        """The backups' password. It can't be in Vault, which is in the backups."""
        if not self.recovery_key_file.exists():
            replace(self.recovery_key_file, "-".join(secrets.token_hex(4) for _ in range(5)) + "\n")
        return self.recovery_key_file.read_text("utf-8-sig").strip()

    @property
    def ops_host(self) -> str:
        return self.host_in(next((group for group in OPS_GROUPS if self.hosts(group)), "agents"))

    def hosts(self, group: str | None = None) -> dict[str, dict[str, Any]]:
        """The hosts as the last `up` left them. Reading this is much quicker than loading the inventory."""
        return {name: host for name, host in self._record["hosts"].items() if not group or group in host["groups"]}

    def host_in(self, group: str) -> str:
        for name in sorted(self.hosts(group), key=lambda name: self.hosts()[name].get("order", 0)):
            return name
        raise Problem(f"{self.folder} has no hosts yet. Run: {self.command('up')}")

    def agent(self, chosen: str | None) -> str:
        if (host := chosen or self.host_in("agents")) not in self.hosts("agents"):
            raise Problem(f"{host} is not an agent of this site. It has {', '.join(self.hosts('agents'))}.")
        return host

    def record_hosts(self, hosts: dict[str, dict[str, Any]]) -> None:
        """Remember each host's groups and address, and tell Ansible."""
        # An ssh host is reached by its name in that file, where its ansible_host stands.
        entries = {
            name: {"ansible_ssh_host": name, **({"ansible_become": True} if host.get("sudo") else {})}
            for name, host in hosts.items()
        }
        shared = {"ansible_ssh_args": f"-F {shlex.quote(str(self.ssh_config))}"}
        inventory = {"all": {"vars": shared, "hosts": entries}}
        replace(self.folder / PROVISIONED, "# Written by `hermesctl up`.\n" + yaml.safe_dump(inventory), 0o644)
        self._save(hosts=hosts)

    def _save(self, **fields: Any) -> None:
        self._record.update(fields)
        write_json(self.state / "site.json", self._record)
