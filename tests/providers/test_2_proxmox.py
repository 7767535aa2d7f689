"""Terraform, its outputs, the inventory, Ansible and the gate as one chain. The GPU host is an existing box."""

import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.sites import Operator
from tests.standins.model import ScriptedModel
from tests.standins.proxmox.cluster import BACKUP, CONTAINER, REPLICATION, TEMPLATE, TOKEN, Cluster

MEMORY = "/var/lib/hermes/home/memories/kept"


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, documented_privileges, guests):
    with Cluster(tmp_path_factory.mktemp("pve"), documented_privileges, guests) as started:
        yield started


@pytest.fixture(scope="module")
def site(cluster, guests, box, granite, tmp_path_factory):
    operator = Operator(tmp_path_factory.mktemp("my cluster"), env=cluster.env | box.env)
    operator("init", "--provider", "proxmox")
    hosts = {
        name: {"hosts": {name: {"host_address": f"{guests.network}.{n}/24"}}}
        for n, name in [(20, "vault"), (21, "hermes")]
    }
    groups = {"vault_servers": hosts["vault"], "routers": hosts["vault"], "agents": hosts["hermes"]}
    (operator.folder / "hosts.yml").write_text(yaml.safe_dump(groups | {"gpu_hosts": {"hosts": {"gpu": box.login}}}))
    settings = {
        "host_provider": "proxmox",
        "proxmox_endpoint": cluster.root,
        "proxmox_ca": str(cluster.ca),
        "proxmox_node": "pve1",
        "proxmox_storage": "local-zfs",
        "proxmox_replicate_to": "pve2",
        "proxmox_vlan": 30,
        "memory_hindsight": False,
        "brain_models": {"quick": {"source": str(granite)}},
    }
    operator.change = lambda **changes: (settings.update(changes), operator.configure(**settings))
    (operator.folder / "ca.pem").write_text(cluster.ca.read_text())
    operator.change(proxmox_ca="ca.pem")
    cluster.fail_once = CONTAINER
    assert "the task timed out" in operator.refusal("up")
    operator.typed("./run --site mine up")
    operator.on("hermes", f"echo teapot > {MEMORY}")
    return operator


def intact(site, cluster):
    return (site.on("hermes", f"cat {MEMORY}"), cluster.created) == ("teapot", 2)


def test_after_a_failed_apply_the_chain_passes_the_gate(site, cluster):
    said = site.typed("./run --site mine up && ./run --site mine gate && ./run --site mine drift")
    assert all(words in said for words in ("No change was needed", "The gate passed", "No drift"))
    assert intact(site, cluster)
    assert (len(cluster.things[BACKUP]), len(cluster.things[REPLICATION])) == (2, 2)
    assert subprocess.run(["grep", "-rq", TOKEN.partition("=")[2], site.folder]).returncode == 1


def test_the_firewall_lets_through_only_what_the_site_needs(site, box):
    def reaches(port):
        return not site.attempt(
            "ssh", "hermes", "--", f"timeout 1 bash -c '</dev/tcp/{box.login['ansible_host']}/{port}'"
        ).returncode

    assert (reaches(8010), reaches(22), reaches(8020)) == (True, False, False)


def test_drift_covers_terraform(site, cluster):
    cluster.named("hermes")["start_on_boot"] = False
    assert "hermes: update its container" in site("drift", code=2)


def test_a_new_key_and_a_larger_volume_take_effect(site, cluster, box):
    key = box.login["ansible_ssh_private_key_file"]
    site.change(
        proxmox_data_gb=20, host_operator_keys=[subprocess.check_output(["ssh-keygen", "-yf", key], text=True).strip()]
    )
    site("up")
    assert (cluster.named("hermes")["mount_point"][0]["size"], cluster.named("hermes")["start_on_boot"]) == (
        "20G",
        True,
    )
    trust = f'-oUserKnownHostsFile="{site.folder}/.state/known_hosts"', "-oHostKeyAlias=hermes"
    subprocess.run(
        ["ssh", "-F/dev/null", "-i", key, *trust, f"root@{site.state['hosts']['hermes']['address']}", "true"],
        check=True,
    )
    assert intact(site, cluster)


@pytest.mark.parametrize(
    ("name", "value", "back", "remedy"),
    [
        ("proxmox_template", f"local:vztmpl/{TEMPLATE}", None, "upgrade the guest with apt"),
        ("proxmox_data_gb", 4, 20, "can't shrink"),
        ("proxmox_storage", "tank", "local-zfs", "Move its disks in Proxmox"),
    ],
)
def test_what_would_cost_the_data_is_refused_with_the_remedy(site, cluster, name, value, back, remedy):
    site.change(**{name: value})
    said = site.refusal("up", "--hosts-only")
    site.change(**{name: back})
    assert remedy in said
    assert intact(site, cluster)


def test_a_migrated_guest_is_found(site, cluster):
    cluster.migrate("hermes", "pve2")
    site("up", "--hosts-only")
    assert site.state["hosts"]["hermes"]["guest"]["node"] == "pve2"
    assert intact(site, cluster)


def test_a_second_laptop_takes_over_with_no_terraform_state(site, cluster, tmp_path):
    site.typed("./run state seal", stdin="correct horse battery\n")
    second = Operator(
        shutil.copytree(site.folder, tmp_path / "clone", ignore=shutil.ignore_patterns(".state", "provisioned.yml"))
    )
    second.env = site.env
    assert "state open" in second.refusal("up")
    sealed = (second.folder / ".state.sealed").rename(tmp_path / "aside")
    assert "a guest of another site" in second.refusal("up")
    sealed.rename(second.folder / ".state.sealed")
    shutil.rmtree(second.folder / ".state")
    assert "doesn't open" in second.refusal("state", "open", stdin="wrong")
    second.typed("./run state open", stdin="correct horse battery")
    assert "No change was needed" in second("up")
    assert intact(second, cluster)


def test_destroy_only_stops_the_guests_until_told_to_delete_the_data(site, cluster, box):
    site("destroy", "--yes")
    assert [container["started"] for container in cluster.things[CONTAINER].values()] == [False, False]
    assert box.run("pgrep -c llama-server; ls /etc/systemd/system | grep -c 'llama\\|fieldkit' || true") == "0\n0"
    site("up")
    assert intact(site, cluster)
    site("backup")
    site.backup_key = site("backup", "key")
    site("destroy", "--yes", "--data", "--host", "hermes")
    assert [container["protection"] for container in cluster.things[CONTAINER].values()] == [True]
    site("destroy", "--yes", "--data")
    assert not any(cluster.things.values())
    assert "agent-hermes" in site("backup", "list")


def test_the_rescued_backups_are_restored_onto_another_provider_under_another_name(site, box, tmp_path):
    (repository,) = Path(box.env["HOME"]).glob(".local/share/hermes-homelab/backups/*-0")
    with ScriptedModel("a") as model:
        (local := Operator(tmp_path))("init", "--model-url", model.url)
        local.configure(brain_models={"a": {"url": model.url, "model": "a"}}, memory_hindsight=False)
        (tmp_path / "hosts.yml").write_text((tmp_path / "hosts.yml").read_text().replace("    hermes:", "    heir:"))
        try:
            line = "./run --site mine restore --repository sftp:me@nas:/backups/hermes"
            local.typed(line, {line.split()[-1]: repository}, "--yes", stdin=site.backup_key)
            assert local.on("heir", f"cat {MEMORY}") == "teapot"
            assert "measure_gguf_throughput" in local.on("heir", "hermes sessions export -")
        finally:
            local.remove()
