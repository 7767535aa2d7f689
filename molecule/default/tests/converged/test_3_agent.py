"""The real Hermes, with the real model."""

import json

import pytest

from tests.sites import ROOT, eventually
from tests.upstream import our_patches

GATEWAY = "hermes-gateway.service"


def test_the_gate_passes(site):
    assert "No change was needed" in site.typed("./run up")
    assert site.typed("./run gate").endswith("The gate passed: the answer has the measured figures.\n")
    trace = site.typed("./run ssh hermes -- hermes sessions export - | .venv/bin/fieldkit-mcp trace -")
    assert (json.loads(trace)["tool_calls"] > 0, json.loads(trace)["format_error_rate"]) == (True, 0)


def test_hermes_loads_the_configuration_that_we_mean(in_hermes):
    code = "import json; from hermes_cli.config import load_config; print(json.dumps(load_config()))"
    config = json.loads(in_hermes(code))
    model = config["model"]
    assert (model["provider"], model["default"], model["api_mode"]) == ("custom", "ai-default", "chat_completions")
    assert (config["agent"]["max_turns"], model["max_tokens"]) == (90, 16384)
    assert config["platform_toolsets"] == {"cli": ["fieldkit"], "cron": ["fieldkit"]}


def test_hermes_connects_to_fieldkit(hermes):
    assert "measure_gguf_throughput" in hermes.check_output("hermes mcp test fieldkit")


def test_hermes_finds_its_tools_though_their_thread_is_slow_to_begin(in_hermes):
    code = f"""
import asyncio, time
import hermes_cli.main
{our_patches()}
from tools.mcp_tool import discover_mcp_tools
run = asyncio.SelectorEventLoop.run_forever
asyncio.SelectorEventLoop.run_forever = lambda loop: (time.sleep(1), run(loop))
print(*discover_mcp_tools())"""
    assert "mcp__fieldkit__measure_gguf_throughput" in in_hermes(code).split()


def test_our_list_of_keys_is_the_pinned_hermess(in_hermes):
    listed = in_hermes((ROOT / "hermesctl/store/hermes_keys.py").read_text())
    assert json.loads(listed) == json.loads((ROOT / "pins/hermes-keys.json").read_text())


@pytest.mark.parametrize("name", ["config.yaml", ".env"])
def test_hermes_cannot_change_its_managed_files(hermes, name):
    for change in "echo x >> {0}", "touch new && mv -f new {0}", "rm -f {0}":
        assert hermes.run("cd /var/lib/hermes/home && runuser -u hermes -- sh -c %s", change.format(name)).failed
    hermes.check_output("rm /var/lib/hermes/home/new")


@pytest.mark.parametrize(
    ("words", "setting"),
    [("config set a.b 1", "hermes_agent_config"), ("model", "brain_models"), ("update", "hermesctl upgrade")],
)
def test_a_refused_command_names_the_setting_to_change(hermes, words, setting):
    result = hermes.run(f"hermes {words}")
    assert (result.rc, setting in result.stderr) == (1, True)


def test_typing_hermes_as_root_leaves_nothing_of_roots_in_its_home(hermes):
    hermes.check_output("hermes sessions list && hermes cron list")
    roots = hermes.check_output("find /var/lib/hermes/home -mindepth 1 -maxdepth 1 -user root -printf '%f '")
    assert sorted(roots.split()) == [
        ".env",
        "bin",
        "config.yaml",
        "hindsight",
        "hooks",
        "plugins",
        "profiles",
        "scripts",
    ]


@pytest.mark.parametrize("signal", ["KILL", "INT"], ids=["a crash", "a clean exit"])
def test_the_gateway_comes_back(site, hermes, signal):
    assert hermes.service(GATEWAY).systemd_properties["Restart"] == "on-failure"
    before = site.pid("hermes", GATEWAY)
    hermes.check_output(f"kill -{signal} {before}")
    eventually(lambda: site.pid("hermes", GATEWAY) not in (0, before) and site.healthy())
    assert hermes.process.get(pid=site.pid("hermes", GATEWAY)).user == "hermes"
    if signal == "INT":
        assert "Deactivated successfully" in site("logs", "hermes", GATEWAY, "-n", 12)


def test_a_fatal_config_stops_the_gateway_without_a_loop_and_up_repairs_it(site, hermes):
    hermes.run(f"hermes-host hold 1; echo '{{' >> /var/lib/hermes/home/config.yaml; systemctl restart {GATEWAY}")
    eventually(lambda: hermes.run(f"systemctl is-failed {GATEWAY}").succeeded)
    assert hermes.check_output(f"systemctl show --value -p NRestarts -p ExecMainStatus {GATEWAY}").split() == [
        "0",
        "78",
    ]
    assert not site.checks()["hermes", "gateway"]["ok"]
    site("up")
