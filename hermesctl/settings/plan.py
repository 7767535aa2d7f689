"""From a host's variables to its plan. `hermesctl check` and the play's first task both come through here."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleError
lazy from jinja2 import Undefined

from fieldkit_mcp.hardware import Hardware
from hermes_sidecars.errors import Problem
from hermesctl.groups import GROUPS, HINDSIGHT_MEMORY, PACKAGES, ops_host
from hermesctl.local import provider as local
from hermesctl.settings import access, agent, documents, hosts, ops, reach, schema, skills, timeouts
from hermesctl.settings.brain import Brain, brain_of
from hermesctl.settings.mistakes import Key, Mistake
from hermesctl.settings.models import GUEST_FOLDERS, GUEST_NOTES, Served
from hermesctl.settings.standing import VERSION, Agent
from hermesctl.site import Site
from hermesctl.store import hermes
from hermesctl.store.releases import Release, releases
lazy from hermesctl import outside_vault

HostVars = Mapping[str, Mapping[str, Any]]
UNMET = Hardware("x86_64", "", 1 << 50, 0, [], [], False, 1 << 50)
"""Stands for a remote host's until `up` has reached it."""
_OURS = "brain_|fieldkit_|hermes_agent_|proxmox_|host_|memory_|fabric_|egress_|github_|codex_|context7_|splunk_"


class Settings:
    """One host's settings, checked against the roles' specs."""

    def __init__(self, site: Path, host: str, hostvars: HostVars, inventory: dict[str, list[str]]) -> None:
        self._site = site
        self._spots: dict[Key, documents.Spot] = {}
        self._host = host
        groups = [group for group, members in inventory.items() if host in members]
        for file in documents.settings_files(site, host, groups, inventory):
            self._spots |= documents.read(file)
        variables = hostvars[host]
        in_files = [str(key[0]) for key in self._spots if len(key) == 1 and not re.match("ansible_|_|<<", str(key[0]))]
        elsewhere = [name for name in variables if name in schema.options() or re.match(_OURS, name)]
        with self.blamed():
            given = {name: self._value(variables, name) for name in [*in_files, *elsewhere]}
            self.values = schema.conform(given, schema.options(), self._spots)
            self.login = {name: str(self._value(variables, name)).strip() for name in hosts.LOGIN if name in variables}
            hosts.check(self.values, self.login, site)

    @contextmanager
    def blamed(self) -> Iterator[None]:
        """Give a mistake its file and line."""
        try:
            yield
        except Mistake as mistake:
            inventory = f"{self._site / 'hosts.yml'}, for {self._host}"
            nearest = (self._spots.get(mistake.key[:length]) for length in range(len(mistake.key), 0, -1))
            raise Problem(f"{next(filter(None, nearest), inventory)}: {mistake}") from None

    @staticmethod
    def _value(variables: Mapping[str, Any], name: str) -> Any:
        def as_text(value: object) -> str:
            return value._fail_with_undefined_error() if isinstance(value, Undefined) else str(value)

        try:
            return json.loads(json.dumps(variables[name], default=as_text))
        except (AnsibleError, KeyError) as error:
            cause = " ".join(str(error).split())
            raise Mistake(
                (name,), f"was read as a template: {cause}. To keep {{{{ as text, put !unsafe before it."
            ) from None


@dataclass(frozen=True)
class Plan:
    host: str
    inventory: dict[str, list[str]]
    own: Settings
    shared: Settings
    """The router's, which decide the brain for every host."""
    brain: Brain
    skills: dict[str, dict[str, str]]
    architecture: str
    folder: Path

    @property
    def provider(self) -> str:
        return str(self.own.values["host_provider"])

    @property
    def flows(self) -> list[hosts.Flow]:
        return hosts.flows(self.inventory, self.brain)

    @cached_property
    def groups(self) -> list[str]:
        return [group for group in GROUPS if self.host in self.inventory[group]]

    @cached_property
    def programs(self) -> dict[str, Release]:
        """By the name that roles use. llama.cpp comes in several builds."""
        names = {name: name for group in self.groups for name in GROUPS[group].programs}
        names |= (self.agent.programs if self.agent else {}) | ({"restic": "restic"} if self.is_ops else {})
        found = {name: releases(self.architecture)[release] for name, release in names.items()}
        if "llama" in found:
            found["llama"] = self.brain.llama(self.host)
        if self.agent:
            found["hermes"] = hermes.resolve(found["hermes"], self.own.values[VERSION], self.folder)
        return found

    @property
    def agent(self) -> Agent | None:
        return Agent(self.host, self.own.values) if "agents" in self.groups else None

    @property
    def is_ops(self) -> bool:
        return self.host == ops_host(self.inventory)

    @property
    def services_memory(self) -> float:
        return sum(GROUPS[group].memory for group in self.groups) + HINDSIGHT_MEMORY * ("hindsight" in self.programs)

    @property
    def served(self) -> list[Served]:
        return self.brain.served(self.host)

    @property
    def stored(self) -> list[Path]:
        return [*(release.path for release in self.programs.values()), *(model.source.folder for model in self.served)]

    @property
    def order(self) -> dict[str, Any]:
        """How to have the store hold all that."""
        named = ((replace(model.source, name=model.source.folder.name), model.survey) for model in self.served)
        weights = [{"source": asdict(source), "survey": asdict(survey)} for source, survey in named]
        return {"programs": [asdict(release) for release in self.programs.values()], "weights": weights}

    def survey(self) -> dict[str, Any]:
        """Refuse a model that can't be had or won't fit. Returns what agents must know of the brain."""
        with self.shared.blamed():
            self.brain.check_fit()
            return self.brain.for_agents()

    def for_roles(self, site: Site) -> dict[str, Any]:
        if unmade := [host for host in self.inventory["all"] if "address" not in site.hosts().get(host, {})]:
            raise Problem(f"{unmade[0]} doesn't exist yet. Run: {site.command('up --hosts-only')}")
        addresses, ports = {name: host["address"] for name, host in site.hosts().items()}, self.brain.ports
        vaults, (router,), gpus = (self.inventory[group] for group in ("vault_servers", "routers", "gpu_hosts"))
        listens_on = {host: "127.0.0.1" if host == router else addresses[host] for host in gpus}
        machine, outside = site.hosts()[router].get("machine"), None
        if not vaults:
            outside = asdict(outside_vault.place(site, self.shared.values))
        urls = {
            "vault": outside["url"] if outside else f"https://{addresses[vaults[0]]}:{ports['vault']}",
            "router": f"http://{addresses[router]}:{ports['router']}/v1",
            "fieldkit": f"http://{addresses[gpus[0]]}:{ports['fieldkit']}/mcp" if gpus else None,
            "broker": f"http://127.0.0.1:{ports['broker']}/mcp",
            "memory": f"http://127.0.0.1:{ports['memory']}",
            "shell": f"127.0.0.1:{ports['shell']}",
        }
        folders = {str(folder): str(GUEST_FOLDERS / folder.name) for folder in self.brain.folders}
        folders |= {str(self.brain.notes): str(GUEST_NOTES)} if self.brain.notes else {}
        brain, keeping = self.survey(), (self.own.values, self.inventory, site.id, addresses[ops_host(self.inventory)])
        disks = [
            "/",
            *filter(None, (GROUPS[g].volume for g in self.groups)),
            *[f"{ops.FOLDER}/{site.id}"] * self.is_ops,
        ]
        return {
            **self.own.values,
            "agent": self.agent and self.agent.for_roles(brain, urls, addresses[self.host]),
            "hermes": self.agent and hermes.describe(self.programs["hermes"]),
            "ops": ops.for_ops(*keeping, releases(self.architecture)["restic"].path),
            "watch": ops.for_watchdog(*keeping, self.host) | {"folders": disks},
            "skills": self.skills,
            "neighbours": self.brain.neighbours(self.host),
            "brain": brain,
            "router": self.brain.for_router(listens_on, machine),
            "models": self.brain.units(self.host),
            "models_address": listens_on.get(self.host),
            "access": access.vault_access(self.inventory),
            "router_keys": access.router_keys(self.brain.api_keys),
            "address": addresses[self.host],
            "ports": ports,
            "outside_vault": outside,
            "is_ops": self.is_ops,
            "splunk": reach.splunk(self.shared.values, site.folder) if self.is_ops or self.agent else None,
            "packages": {path: name for group in self.groups for path, name in PACKAGES.get(group, {}).items()},
            "binds": {} if self.provider == "local" else folders,
            "urls": urls,
            "releases": {name: str(release.path) for name, release in self.programs.items()},
            "stored": [str(path) for path in self.stored],
            "order": self.order,
        }


def plans_for(site: Site, wanted: list[str], hostvars: HostVars, inventory: dict[str, list[str]]) -> list[Plan]:
    """The plans of the `wanted` hosts. What holds between hosts is checked for those among them."""
    inventory = {group: [] for group in GROUPS} | inventory
    _check_inventory(site.folder / "hosts.yml", inventory)
    router, gpus = inventory["routers"][0], inventory["gpu_hosts"]
    settings = {
        host: Settings(site.folder, host, hostvars, inventory) for host in dict.fromkeys([router, *gpus, *wanted])
    }
    providers = {host: found.values["host_provider"] for host, found in settings.items()}
    machine = local.hardware_of(site) if "local" in providers.values() else UNMET
    met = {name: Hardware(**host["hardware"]) for name, host in site.hosts().items() if "hardware" in host}
    hardware = {host: machine if provider == "local" else met.get(host, UNMET) for host, provider in providers.items()}
    shared = settings[router]
    with shared.blamed():
        if bool(shared.values["vault_address"]) == bool(inventory["vault_servers"]):
            raise Mistake(("vault_address",), "must be set, or vault_servers in hosts.yml have a host, and not both.")
        ops.check(shared.values)
        mounts = all(providers[host] == "local" for host in gpus)
        brain = brain_of(shared.values, site.folder, {host: hardware[host] for host in gpus}, mounts)
    plans = []
    for host in wanted:
        own = settings[host]
        with own.blamed():
            agent.check(own.values)
            Agent(host, own.values).check()
            given = (
                skills.skills_of(own.values[skills.KEY], site.folder, reach.skills_off(own.values))
                if host in inventory["agents"]
                else {}
            )
            timeouts.check_hermes_overrides(brain.chain, own.values[agent.CONFIG])
            for name, value in own.values.items():
                if hosts.SHARED.match(name) and value != shared.values[name]:
                    raise Mistake((name,), f"differs between {host} and {router}. Set it once, in group_vars/all.yml.")
        plans.append(Plan(host, inventory, own, shared, brain, given, hardware[host].architecture, site.folder))
    return plans


def check_together(plans: list[Plan]) -> None:
    by_host, claimed = {plan.host: plan for plan in plans}, dict[object, str]()
    for flow in plans[0].flows:
        if by_host[flow.server].provider == "local" != by_host[flow.client].provider:
            with by_host[flow.server].own.blamed():
                raise Mistake(
                    ("host_provider",),
                    f"makes {flow.server} a local guest, which only this machine and its other guests can reach. "
                    f"But {flow.client} needs its {flow.what}. Give that job to a host that isn't local.",
                )
    for plan in (plan for plan in plans if plan.provider != "local"):
        login = plan.own.login.get("ansible_host"), plan.own.login.get("ansible_port")
        claims = {name: plan.own.values[name] for name in ("host_address", "proxmox_vm_id")}
        for name, value in (claims | {"ansible_host": login[0] and login}).items():
            if value and (other := claimed.setdefault((name, value), plan.host)) != plan.host:
                with plan.own.blamed():
                    raise Mistake((name,), f"is the same for {other} and {plan.host}. Give each its own, in hosts.yml.")


def _check_inventory(file: Path, inventory: dict[str, list[str]]) -> None:
    strangers = sorted(inventory.keys() - GROUPS.keys() - {"ungrouped"})
    hint = f" Is {' or '.join(strangers)} misspelt?" if strangers else ""
    for group in "vault_servers", "routers", "agents":
        if (not inventory[group] and group != "vault_servers") or (group != "agents" and len(inventory[group]) > 1):
            raise Problem(f"{file}: the group {group} has {len(inventory[group])} hosts. Give it one.{hint}")
    if len(inventory["ops"]) > 1:
        raise Problem(f"{file}: the group ops has {len(inventory['ops'])} hosts. Give it one, or none.")
    for host in inventory["all"]:
        if not re.fullmatch(r"[a-z0-9]([a-z0-9-]{0,30}[a-z0-9])?", host) or host in ("localhost", access.HEALTH):
            raise Problem(f"{file}: {host!r} can't be a host's name. Use up to 32 small letters, digits and hyphens.")
        if not any(host in inventory[group] for group in GROUPS if group != "all"):
            raise Problem(f"{file}: {host} has no job. Put it in one of {', '.join(list(GROUPS)[1:])}.{hint}")
