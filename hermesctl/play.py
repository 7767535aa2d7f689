"""Ansible, as hermesctl uses it: its loader for a site's variables, and its playbook runner."""

import json
import os
import subprocess
import sys
import warnings
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

lazy from ansible.errors import AnsibleError
lazy from ansible.inventory.manager import InventoryManager
lazy from ansible.parsing.dataloader import DataLoader
lazy from ansible.plugins.loader import init_plugin_loader
lazy from ansible.plugins.vars import host_group_vars
lazy from ansible.vars.hostvars import HostVars
lazy from ansible.vars.manager import VariableManager

from hermes_sidecars.errors import Problem
from hermesctl.paths import SHARE
from hermesctl.progress import say, step
from hermesctl.site import Site
lazy from hermesctl.settings import documents
lazy from hermesctl.settings.plan import Plan, check_together, plans_for

ENVIRONMENT = {"ANSIBLE_CONFIG": str(SHARE / "ansible.cfg")}


@dataclass(frozen=True)
class Change:
    host: str
    task: str
    details: list[str]
    diff: str


def plans(site: Site) -> list[Plan]:
    """Every host's plan, or the first thing wrong with the site. No host is touched."""
    os.environ.update(ENVIRONMENT)  # Ansible reads it on import.
    warnings.simplefilter("ignore")
    documents.read(site.folder / "hosts.yml")
    for remembered in host_group_vars.FOUND, host_group_vars.NAK:  # A command may have written a file since.
        remembered.clear()
    try:
        init_plugin_loader()
        loader = DataLoader()
        inventory = InventoryManager(loader, [str(site.folder / "hosts.yml")])
        hostvars = HostVars(inventory, VariableManager(loader, inventory), loader)
        groups = json.loads(json.dumps(inventory.get_groups_dict()))  # Without Ansible's tags on each name.
        found = plans_for(site, groups["all"], hostvars, groups)
    except AnsibleError as error:
        raise Problem(f"{site.folder}: {error}") from None
    check_together(found)
    return found


def converge(site: Site, *options: str) -> list[Change]:
    """Run site.yml, showing each play as a step."""
    changes: list[Change] = []
    failures: dict[str, str] = {}
    with ExitStack() as current:
        for event in _events(site, options):
            if event["kind"] == "play" and not failures:
                current.close()
                detail = current.enter_context(step(event["name"]))
            elif event["kind"] == "task":
                detail(event["name"])
            elif event["kind"] == "changed":
                changes.append(Change(event["host"], event["name"], event["details"], event["diff"]))
            elif event["kind"] == "failed":
                failures[event["message"]] = f"{event['host']}: {event['name']}: {event['message']}"
            elif event["kind"] == "exit" and (event["code"] or failures):
                raise Problem("\n".join(failures.values()) or f"ansible-playbook exited with {event['code']}")
    return changes


def _events(site: Site, options: tuple[str, ...]) -> Iterator[dict[str, Any]]:
    command = [sys.executable, "-P", "-m", "ansible", "playbook", "-i", str(site.folder), str(SHARE / "site.yml")]
    env = {**os.environ, **ENVIRONMENT, "ANSIBLE_STDOUT_CALLBACK": "events", "ANSIBLE_NOCOLOR": "1"}
    env["PYTHONWARNINGS"] = "ignore"
    pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([*command, *options], env=env, encoding="utf-8", errors="replace", **pipes) as playbook:
        try:
            for line in playbook.stdout or ():
                if line.startswith('{"kind":'):
                    yield json.loads(line)
                elif line.strip():
                    say(line.rstrip())
        except BaseException:
            playbook.terminate()  # A Ctrl-C that comes while Ansible forks is lost on it, and leaves it hanging.
            raise
    yield {"kind": "exit", "code": playbook.returncode}
