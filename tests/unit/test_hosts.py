"""Settings for hosts of several providers. No host is touched."""

import pytest
import yaml

from hermes_sidecars.errors import Problem
from hermesctl import play
from hermesctl.proxmox import variables
from hermesctl.settings import editing
from hermesctl.site import Site

PROXMOX = {"host_provider": "proxmox", "proxmox_endpoint": "pve:8006", "proxmox_node": "a", "proxmox_storage": "zfs"}
BRAIN = {"brain_models": {"m": {"url": "192.168.1.9:11434", "model": "m"}}}


@pytest.fixture
def plans(tmp_path):
    def load(vault=None, hermes=None, **settings):
        (site := Site(tmp_path)).settings_file.parent.mkdir(exist_ok=True)
        first = {"hosts": {"vault": {"host_address": "10.0.30.10/24", **(vault or {})}}}
        second = {"hosts": {"hermes": {"host_address": "10.0.30.11/24", **(hermes or {})}}}
        (tmp_path / "hosts.yml").write_text(
            yaml.safe_dump({"vault_servers": first, "routers": first, "agents": second})
        )
        site.settings_file.write_text(yaml.safe_dump(PROXMOX | BRAIN | settings))
        return {plan.host: plan for plan in play.plans(site)}

    return load


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"hermes": {"host_address": "10.0.30.11"}}, "hosts.yml, for hermes: host_address lacks its network's prefix"),
        ({"hermes": {"host_address": "10.0.30.10/24"}}, "is the same for"),
        ({"vault": {"host_provider": "local"}}, "only this machine and its other guests can reach"),
        ({"hermes": {"proxmox_endpoint": "other:8006"}}, "differs between"),
        ({"hermes": {"host_provider": "ssh", "ansible_host": "-oProxyCommand=x"}}, "ssh would misread"),
        ({"proxmox_endpoint": "http://pve:8006"}, "not an address like https"),
        ({"proxmox_vlan": 5000}, "from 1 to 4094"),
        ({"proxmox_egress": ["github.com"]}, "Write it like"),
        ({"vault_address": "https://vault:8200"}, "and not both"),
        ({"host_operator_keys": ["~/.ssh/id_ed25519.pub"]}, "not a public key"),
    ],
)
def test_a_wrong_host_is_refused_with_its_fix(plans, settings, words):
    with pytest.raises(Problem, match=words):
        plans(**settings)


def test_each_firewall_opens_only_what_its_host_needs(plans):
    found = plans(proxmox_ssh_from=["192.168.1.0/24"])
    rules = {
        host: {
            (rule["direction"], rule["port"], *rule["peers"])
            for rule in variables.of(plan, "id", "key", None, {"vault": "10.0.30.10", "hermes": "10.0.30.11"})["allow"]
        }
        for host, plan in found.items()
    }
    ssh = "in", 22, "192.168.1.0/24"
    assert rules["hermes"] == {
        ssh,
        ("out", 8200, "10.0.30.10"),
        ("out", 8000, "10.0.30.10"),
        ("out", 8060, "10.0.30.10"),
    }
    served = {("in", 8200, "10.0.30.11"), ("in", 8000, "10.0.30.11", "192.168.1.0/24")}
    served |= {("in", 8060, "10.0.30.11"), ("in", 8061, "192.168.1.0/24")}
    assert rules["vault"] == {ssh, *served, ("out", 11434, "192.168.1.9")}


@pytest.mark.parametrize("provider", ["local", "proxmox", "ssh"])
def test_each_starting_site_is_valid_once_filled_in(tmp_path, provider):
    (site := Site(tmp_path)).create(provider)
    values = {"hosts.yml": ["10.0.30.10/24", "10.0.30.11/24", "box"] if provider == "proxmox" else ["box"]}
    for name, fillings in (values | {"group_vars/all.yml": ["pve:8006", "pve", "zfs"]}).items():
        text = (tmp_path / name).read_text()
        for value in fillings:
            text = text.replace(": CHANGE-ME", f": {value}", 1)
        (tmp_path / name).write_text(text)
    assert list(play.plans(site)[0].brain.models) == ["large", "quick"]


def test_a_file_that_a_command_has_just_written_is_read(plans, tmp_path):
    plans()
    editing.assign(tmp_path / "host_vars/hermes.yml", {"hermes_agent_version": "0.20.0"})
    assert plans()["hermes"].own.values["hermes_agent_version"] == "0.20.0"
