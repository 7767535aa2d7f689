"""The module by itself, and all that can go wrong before a guest exists. Terraform is real; Proxmox is a stand-in."""

import fcntl
import os
import shutil
import subprocess

import pytest
import yaml

from tests.programs import program
from tests.sites import ROOT, Operator
from tests.standins.proxmox.cluster import TOKEN, Cluster


@pytest.fixture
def cluster(tmp_path, documented_privileges):
    with Cluster(tmp_path, documented_privileges) as started:
        yield started


@pytest.mark.parametrize("tool", [("terraform", "1.15.5"), ("opentofu", "1.11.5", "tofu")], ids=lambda tool: tool[0])
def test_the_root_is_valid_and_the_module_passes_its_own_tests(cluster, tmp_path, tool):
    root = shutil.copytree(ROOT / "terraform", tmp_path / "terraform")
    env = {**os.environ, **cluster.env, "PROXMOX_VE_ENDPOINT": cluster.root}
    for folder, commands in (
        (root, ["fmt -check -recursive", "init", "validate"]),
        (root / "modules/guest", ["init", "test"]),
    ):
        for command in commands:
            subprocess.run([program(*tool), *command.split()], cwd=folder, env=env, check=True)


def test_tflint_finds_nothing():
    subprocess.run([program("tflint", "0.62.1"), "--recursive"], cwd=ROOT / "terraform", check=True)


@pytest.fixture
def site(cluster, tmp_path):
    operator = Operator(tmp_path / "site", env=cluster.env)
    operator.typed("./run --site mine init --provider proxmox")
    assert "CHANGE-ME" in operator.refusal("check")
    vault, agent = (
        {"hosts": {name: {"host_address": f"192.0.2.{n}/24"}}} for n, name in enumerate(["vault", "hermes"], 10)
    )
    (operator.folder / "hosts.yml").write_text(
        yaml.safe_dump({"vault_servers": vault, "routers": vault, "agents": agent})
    )
    operator.settings = {
        "host_provider": "proxmox",
        "proxmox_endpoint": cluster.root,
        "proxmox_ca": str(cluster.ca),
        "proxmox_node": "pve1",
        "proxmox_storage": "local-lvm",
        "proxmox_terraform": str(program("terraform", "1.15.5")),
        "brain_models": {"a": {"url": "http://192.0.2.5:11434", "model": "a"}},
    }
    return operator


def test_whatever_is_missing_is_named_before_anything_is_planned(site, cluster):
    def refusal(**settings):
        site.configure(**site.settings | settings)
        said = site.refusal("up")
        assert TOKEN.partition("=")[2] not in said
        return said

    assert "can't be reached" in refusal(proxmox_endpoint="https://127.0.0.1:9")
    assert "pve-root-ca.pem" in refusal(proxmox_ca=None)
    assert "These are online: pve1, pve2" in refusal(proxmox_node="pve9")
    cluster.firewall = False
    said = refusal(proxmox_bridge="vmbr7", proxmox_backup_storage="local-zfs", proxmox_replicate_to="pve2")
    for cause in "no bridge vmbr7. It has: vmbr0", "no storage local-zfs for backup", "is not ZFS", "firewall is off":
        assert cause in said
    (site.folder / "host_vars").mkdir()
    (site.folder / "host_vars/hermes.yml").write_text("proxmox_vm_id: 100")
    assert "the id 100 is another guest's" in refusal()
    cluster.privileges -= {"SDN.Use"}
    assert "lacks SDN.Use on /sdn/zones/localnetwork/vmbr0/30" in refusal(proxmox_vlan=30)
    site.env["PROXMOX_VE_API_TOKEN"] = TOKEN[:-1]
    assert "rejects the token hermes@pve!site" in refusal()
    assert cluster.created == 0


def test_a_held_state_lock_gives_the_cause(site, cluster):
    site.configure(**site.settings)
    (state := site.folder / ".state/terraform/terraform.tfstate").parent.mkdir(parents=True)
    with state.open("w") as held:
        fcntl.lockf(held, fcntl.LOCK_EX)
        assert "Another run holds the state" in site.refusal("up")
    assert cluster.created == 0
