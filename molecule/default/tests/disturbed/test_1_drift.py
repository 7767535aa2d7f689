"""What side_effect.yml did, and other meddling."""

import subprocess

from tests.sites import eventually


def test_each_change_is_reported_as_drift_and_repaired(site):
    token = site.on("hermes", ". /var/lib/hermes/home/.env; echo $ROUTER_TOKEN")
    report, check = site("drift", code=2), site.playbook("--check", "--diff").stdout
    assert "hermes: /var/lib/hermes/home/.env: mode is 0644, not 0640" in report
    assert "gpu: fieldkit-mcp.service: inactive" in report
    for output in report, check:
        assert "-  max_turns: 3" in output
        assert token not in output
    assert not site.healthy()
    assert site.playbook().returncode == 0
    site("drift")
    site("status")


def test_a_change_that_fails_its_check_is_undone(site, router):
    settings = (file := site.folder / "group_vars/all.yml").read_text()
    site.configure(brain_models={"gone": {"url": "http://localhost:9", "model": "gone"}})
    assert "undone" in site.playbook("--tags", "router").stdout
    file.write_text(settings)
    site("drift")
    assert site.json("status", "--live")["healthy"]


def test_a_restart_that_an_interrupted_run_owes_is_made_by_the_next(site, hermes):
    before = site.pid("hermes", "hermes-gateway")
    site.configure(hermes_agent_config={"agent": {"max_turns": 80}})
    hermes.check_output(f"kill -STOP {before}")  # So that the restart can't end before the run is killed.
    with subprocess.Popen([*site.command, "up"], stderr=subprocess.DEVNULL, env=site.env) as up:
        eventually(lambda: hermes.file("/var/lib/hermes/home/config.yaml").contains("max_turns: 80"))
        up.kill()
    hermes.check_output(f"pkill -KILL -u root -x python3; kill -CONT {before}")
    assert "owes it a restart" in site("drift", code=2)
    site("up")
    assert site.pid("hermes", "hermes-gateway") != before
    site("drift")
