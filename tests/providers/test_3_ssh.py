"""Existing hosts, Debian 13 as root and Ubuntu 22.04 with sudo, with two agents, an outside Vault and a real Ollama."""

import json
import re
import subprocess
from pathlib import Path

import hvac
import pytest
import yaml

from hermesctl.store.releases import releases
from tests.clients import over_http
from tests.programs import Ollama
from tests.sites import ROOT, Operator, eventually, free_port
from tests.standins.internet import certificate
from tests.upstream import repository

READ_AS_HOST = """
from hermes_sidecars.vault import sync
with sync.logged_in() as session:
    print(session.read("agents/deb/MINE"))
"""


@pytest.fixture(scope="module")
def vault(guests, granite, tmp_path_factory):
    """With the documented policy for the operator, and mounts of its own naming."""
    folder, address = tmp_path_factory.mktemp("vault"), f"{guests.network}.1:{free_port()}"
    ca, served, key = certificate(folder / "ca.pem", f"IP:{guests.network}.1")
    listener = {"tcp": {"address": address, "tls_cert_file": str(served), "tls_key_file": str(key)}}
    (folder / "server.json").write_text(
        json.dumps({"storage": {"inmem": {}}, "listener": listener, "disable_mlock": True})
    )
    command = [releases()["vault"].path / "bin/vault", "server", f"-config={folder}/server.json"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server:
        try:
            eventually(
                lambda: (
                    not subprocess.call(["curl", "-so/dev/null", "--cacert", ca, f"https://{address}/v1/sys/health"])
                )
            )
            root = hvac.Client(f"https://{address}", verify=str(ca))
            keys = root.sys.initialize(1, 1)
            root.sys.submit_unseal_key(keys["keys"][0])
            root.token = keys["root_token"]
            root.sys.enable_secrets_engine("kv", "kv", options={"version": "2"})
            root.sys.enable_auth_method("approle", path="machines")
            policy = re.search(r"```hcl\n(.*?)```", (ROOT / "docs/hosts.md").read_text(), re.DOTALL)[1]
            root.sys.create_or_update_acl_policy(
                "operator", policy.replace('"secret/', '"kv/').replace("/approle/", "/machines/")
            )
            root.operator = root.auth.token.create(policies=["operator"])["auth"]["client_token"]
            root.settings = {
                "vault_address": address,
                "vault_ca": str(ca),
                "vault_mount": "kv",
                "vault_approle_mount": "machines",
            }
            yield root
        finally:
            server.terminate()


@pytest.fixture(scope="module")
def site(guests, box, vault, granite, tmp_path_factory):
    ubuntu = box.another("ubuntu", 51, ubuntu=True)
    ubuntu.run(
        "useradd -m -s /bin/bash me; cp -r .ssh ~me; chown -R me ~me"
        "; echo 'me ALL=(ALL) NOPASSWD:ALL' > /etc/sudoers.d/me"
    )
    operator = Operator(tmp_path_factory.mktemp("site"), env=box.env | {"VAULT_TOKEN": vault.operator})
    operator.typed("./run --site mine init --provider ssh")
    agents = {"deb": box.login | {"memory_hindsight": False}, "ubu": ubuntu.login | {"ansible_user": "me"}}
    groups = {"agents": {"hosts": agents}, "gpu_hosts": {"hosts": {"deb": None}}, "routers": {"hosts": {"ubu": None}}}
    (operator.folder / "hosts.yml").write_text(yaml.safe_dump(groups))
    ollama = Ollama(tmp_path_factory.mktemp("ollama"), f"{guests.network}.1")
    with ollama.serving(OLLAMA_CONTEXT_LENGTH="64000") as url:
        ollama.add("granite", granite)
        box.run("mkdir -p /data/ggufs")
        subprocess.run(f"{box.ssh} 'cat > /data/ggufs/granite.gguf' < {granite}", shell=True, check=True)
        operator.settings = vault.settings | {
            "brain_models": {"granite": {"url": url, "model": "granite", "starter": True}},
            "brain_model_folders": ["/data/ggufs"],
            "hermes_agent_secrets": ["MINE"],
            "host_ports": {"router": 8001},
        }
        operator.configure(**operator.settings)

        known = Path(box.env["HOME"], ".ssh/known_hosts")
        known.rename(known.with_name("aside"))
        assert "host key is unknown" in operator.refusal("up")
        known.with_name("aside").replace(known)
        ubuntu.run("echo theirs > /usr/local/bin/hermes-host")
        assert "isn't ours" in operator.refusal("up")
        assert ubuntu.run("cat /usr/local/bin/hermes-host; rm /usr/local/bin/hermes-host") == "theirs"
        ubuntu.run("mkdir /var/lib/hermes; touch /var/lib/hermes/theirs")
        assert "/var/lib/hermes is there already" in operator.refusal("up")
        ubuntu.run("rm /var/lib/hermes/theirs; rmdir /var/lib/hermes")
        operator("up")
        operator.ubuntu = ubuntu
        yield operator


def test_one_agent_passes_the_gate_and_the_other_uses_fieldkit_too(site):
    assert site.json("gate", "--host", "ubu", "--gguf", "/srv/models/ggufs/granite.gguf")["passed"]
    turn = site.json("ask", "--host", "deb", "what's the inference envelope for a 70B at fp8?")
    assert {"name": "mcp__fieldkit__spark_inference_envelope", "outcome": "ok"} in turn["tool_calls"]


def test_no_agent_can_read_anothers_secrets_or_files(site, box):
    assert "--host" in site.refusal("secret", "set", "MINE", stdin="x")
    site("secret", "set", "MINE", "--host", "deb", stdin="only mine")
    assert [site.on(host, "grep -c 'only mine' /var/lib/hermes/home/.env || true") for host in ("deb", "ubu")] == [
        "1",
        "0",
    ]
    as_host = "$(sed -n '1s/^#!//p' /usr/local/bin/hermes-host) -"
    assert site.on("deb", as_host, READ_AS_HOST) == "only mine"
    assert "permission denied" in site.attempt("ssh", "ubu", "--", as_host, stdin=READ_AS_HOST).stderr

    token = site.on("ubu", ". /var/lib/hermes/home/.env; echo $FIELDKIT_TOKEN")
    with over_http(f"http://{box.login['ansible_host']}:8010/mcp", token) as tools:
        order = {"model_path": "/srv/models/ggufs/granite.gguf", "variants": ["Q4_0"]}
        assert tools("quantize_gguf", **order, outdir="q")["outputs"][0]["path"].startswith("/var/lib/fieldkit/ubu/q/")
        assert "outside" in tools.refusal("quantize_gguf", **order, outdir="/var/lib/fieldkit/deb/q")


def test_restarts_roll(site):
    site.configure(**site.settings, hermes_agent_config={"agent": {"max_turns": 50}})
    site("up")
    stamps = "stat -c %.3Y /var/lib/hermes/home/config.yaml /var/lib/hermes-homelab/managed/hermes_agent.json"
    first, second = sorted(tuple(map(float, site.on(host, stamps).split())) for host in ("deb", "ubu"))
    assert first[1] < second[0]
    site("drift")


def test_both_agents_are_backed_up_and_restored(site):
    site.on("deb", "echo kept > /var/lib/hermes/workspace/note")
    assert site.json("backup")["parts"] == ["agent-deb", "agent-ubu", "site"]
    site.on("deb", "rm /var/lib/hermes/workspace/note")
    site("restore", "--yes")
    assert site.on("deb", "cat /var/lib/hermes/workspace/note") == "kept"


def test_one_agent_is_upgraded_from_git_on_a_host_with_no_way_out(site, tmp_path):
    site("upgrade", f"{repository(tmp_path)}@main", "--host", "deb")
    assert ["hermes-source" in site.on(host, "hermes --version") for host in ("deb", "ubu")] == [True, False]


def test_destroy_takes_only_what_we_wrote(site, box):
    assert "error" in site.on("ubu", "hermes-host wiki mirror http://127.0.0.1:1 none")  # A failure leaves a record.
    site("destroy", "--yes", "--purge")
    assert box.run("ls /var/lib/hermes/home/state.db")
    site("destroy", "--yes", "--data")
    ours = "find /etc /opt /usr/local /var/lib -maxdepth 4 -type f \\( -ipath '*hermes*' -o -ipath '*llm-router*' \\)"
    assert (box.run(ours), site.ubuntu.run(ours), site.ubuntu.run("getent passwd | grep -c hermes || true")) == (
        "",
        "",
        "0",
    )
    assert site.ubuntu.run("ls /var/backups/hermes-homelab/*/snapshots")
    assert box.run("nft list tables; id -u someone; ls /data/ggufs") == "table inet owners\n2001\ngranite.gguf"
