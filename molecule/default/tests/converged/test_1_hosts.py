"""The guests, Vault, and the play's idempotence."""

import json
import re

import pytest

from hermesctl.store.releases import releases
from tests.sites import eventually

UNITS = {"vault": "vault", "gpu": "llm-router fieldkit-mcp llama-*", "hermes": "hermes-gateway"}
AS_HOST = """
import sys
from hermes_sidecars.vault import sync
from hermes_sidecars.errors import Problem
for path in sys.argv[1:]:
    try:
        with sync.logged_in() as session:
            print(bool(session.read(path)))
    except Problem as problem:
        print("denied" if "permission denied" in str(problem) else problem)
"""


def secrets_of(site):
    files = [("hermes", "secrets/last-good.json"), ("gpu", "secrets/last-good.json"), ("hermes", "secrets/login.json")]
    found = [json.loads(site.on(host, f"cat /var/lib/hermes-homelab/{file}")) for host, file in files]
    keys = json.loads(site.on("vault", "cat /var/lib/vault/keys/init.json"))
    return [*found[0].values(), *found[1].values(), found[2]["secret_id"], keys["root_token"], *keys["keys_base64"]]


@pytest.mark.parametrize("name", UNITS)
def test_each_guest_is_an_unprivileged_systemd_container(request, name):
    host = request.getfixturevalue(name)
    assert host.check_output("systemd-detect-virt --container") == "lxc"
    failed = host.check_output("systemctl list-units --failed --plain --no-legend").splitlines()
    assert [unit for unit in failed if not unit.startswith("llama-")] == []  # Other tests kill those.
    assert host.file("/proc/self/uid_map").content_string.split()[1] != "0"
    assert host.run("touch /opt/hermes-homelab/x").failed


def test_status_passes_every_check(site):
    assert site.typed("./run status --live").endswith("\nHealthy.\n")
    assert {"vault", "secrets", "models", "router", "completion", "gateway", "tools"} <= {n for _, n in site.checks()}


def test_a_second_run_changes_and_restarts_nothing_and_shows_no_secret(site):
    def invocations():
        return [site.on(host, f"systemctl show -p InvocationID {units}") for host, units in UNITS.items()]

    before, output = invocations(), site.playbook("-vvv")
    assert output.returncode == 0, output.stdout
    output = output.stdout + output.stderr
    output += site.typed(".venv/bin/ansible-playbook site.yml --check --diff --limit hermes --tags hermes_agent")
    assert re.findall(r" changed=(\d+)", output) == ["0"] * 4
    assert "No drift" in site("drift")
    assert invocations() == before
    output += "".join(site("logs", host, "-n", 100_000) for host in UNITS)
    assert not [secret for secret in secrets_of(site) if secret in output]


def test_vault_is_a_real_server_with_raft_and_tls(vault):
    status = json.loads(vault.check_output("vault status -format=json"))
    assert (status["storage_type"], status["sealed"]) == ("raft", False)
    assert "HTTPS server" in vault.check_output("curl -s http://$(hostname -I | cut -d' ' -f1):8200/v1/sys/health")
    assert vault.run("runuser -u vault -- cat /var/lib/vault/keys/init.json").failed


@pytest.mark.parametrize(
    ("host", "answers"),
    [
        ("hermes", "True denied denied denied"),
        ("gpu", "True True True denied"),
        ("vault", "denied denied denied denied"),
    ],
)
def test_each_host_reads_only_its_own_paths(site, host, answers):
    paths = "tokens/router/hermes tokens/router/health tokens/models/router agents/other/KEY"
    assert (
        site.on(host, f"$(sed -n '1s/^#!//p' /usr/local/bin/hermes-host) - {paths}", AS_HOST).split() == answers.split()
    )


@pytest.mark.parametrize("name", UNITS)
def test_every_listener_is_on_loopback_or_wants_a_token(request, name):
    host = request.getfixturevalue(name)
    open_ports = [
        url[6:] for url in host.socket.get_listening_sockets() if re.match(r"tcp://(?!127\.).*(?<!:22)$", url)
    ]
    assert len(open_ports) == {"vault": 3, "gpu": 2, "hermes": 0}[name]
    for address in open_ports:
        scheme = "https" if address.endswith((":8200", ":8060")) else "http"
        reply = host.run("curl -sko /dev/null -w %s %s", "%{http_code}", f"{scheme}://{address}/v1/sys/mounts")
        assert reply.stdout in ("401", "403") or (address[-4:], reply.rc) == ("8060", 35)  # No key, no handshake.


def test_ssh_passes_input_output_and_the_exit_code(site):
    assert site("ssh", "gpu", "--", "sh", "-c", 'cat; echo "$0"; exit 7', "a  $b", stdin="in ", code=7) == "in a  $b\n"


def test_on_a_machine_with_systemd_the_keeper_is_a_unit_that_comes_and_goes(site, vault):
    """A guest stands for that machine, and the keeper has only a bridge to keep there."""
    release, unit = releases()["keeper"].path, "hermes-homelab-trial.service"
    start = "from hermesctl.local import keeper, lot; import pathlib; trial = lot.Lot('trial')\n"

    def run(code):
        site.on("vault", f"{release}/bin/python -I -", start + code)

    record = json.dumps({"subnet": "192.0.2.0/24", "hosts": {}})
    site.on("vault", "cd /var/lib/hermes-homelab; mkdir -p sites/trial; cat > sites/trial/site.json", record)
    run(f"keeper.install(trial, pathlib.Path('{release}'))")
    assert vault.service(unit).is_enabled
    eventually(lambda: vault.run("nft list table inet hermestrial").succeeded, 20)
    vault.check_output(f"ip link delete hermestrial; systemctl kill -s KILL {unit}")
    eventually(
        lambda: vault.run("ip route get 192.0.2.9 | grep hermestrial && nft list table inet hermestrial").succeeded, 20
    )
    run("keeper.remove(trial); trial.stop()")
    assert vault.run(f"pgrep -f '[l]ocal.keeper' || ls /etc/systemd/system/{unit} || ip link show hermestrial").failed
