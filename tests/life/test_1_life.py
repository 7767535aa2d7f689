"""Stopping, faults, destroying and interrupting, and a second site installed from a package."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time

import pytest

from tests.drill import API_KEY, Drill, Talker, turn
from tests.sites import BIN, ROOT, SUDO, Operator, eventually
from tests.standins.model import ScriptedModel


def output(*command, **options):
    return subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True, **options).stdout


def traces(site):
    """What the machine has of a site, its data aside."""
    listings = [["ip", "link"], ["nft", "list", "ruleset"], ["cat", "/proc/mounts"], ["ps", "-eo", "args"]]
    listings += [["iptables", "-S"]] if shutil.which("iptables", path="/usr/sbin") else []
    return [line for command in listings for line in output(*SUDO, *command).splitlines() if site.state["id"] in line]


@pytest.fixture(scope="module")
def model(site):
    with ScriptedModel("a") as backend:
        backend.settings = {
            "brain_models": {"a": {"url": backend.url, "model": "a"}},
            "hermes_agent_platforms": {"api_server": None},
        }
        site.configure(**backend.settings)
        site("up")
        site("secret", "set", "API_SERVER_KEY", stdin=API_KEY)
        site("ask", "FACT: The teapot is made of cast iron.")
        eventually(lambda: "cast iron" in site.recall("What is the teapot made of?"))
        site("secret", "set", "KEPT", stdin="value")
        yield backend


def kept(site):
    return "teapot" in site.on("hermes", "hermes sessions export -") and "KEPT" in site("secret", "list")


def test_a_copy_of_a_site_cannot_take_its_guests(site, model, tmp_path):
    shutil.copytree(site.folder, tmp_path / "copy")
    assert "is a copy" in Operator(tmp_path / "copy").refusal("destroy", "--yes", "--data")
    site("status")


def test_conversations_are_remembered_and_leave_no_thread_behind(site, model):
    def threads():
        return int(site.on("hermes", f"ls /proc/{site.pid('hermes', 'hermes-gateway')}/task | wc -l"))

    eventually(lambda: turn(site, {"say": "warm"}))
    before = threads()
    assert [turn(site, {"say": f"number {n}"}) for n in range(20)] == [f"number {n}" for n in range(20)]
    eventually(lambda: any("number 19" in json.dumps(request.body) for request in model.extractions))
    assert threads() < before + 10


def test_up_waits_for_a_service_that_is_only_starting(site, model):
    site.on("hermes", "systemctl restart hindsight")
    site.on("hermes", f"kill -STOP {(starting := site.pid('hermes', 'hindsight'))}")
    wake = f"until pgrep -f 'check .*--role=memor[y]'; do sleep 0.5; done; kill -CONT {starting}"
    site.on("hermes", f'systemd-run sh -c "{wake}"')
    assert ("No change was needed" in site("up"), site.pid("hermes", "hindsight")) == (True, starting)


class TestOnASmallVolume:
    @pytest.fixture(scope="class")
    @classmethod
    def drill(cls, site, model, tmp_path_factory):
        site("down")
        assert (traces(site), site.json("status", code=1)["healthy"]) == ([], False)
        with (drill := Drill(site, model.settings, seed=1)).small_volume(tmp_path_factory.mktemp("loop")):
            yield drill

    def test_down_then_up_keeps_the_sessions(self, site, drill):
        assert kept(site)

    def test_each_kind_of_fault_heals_by_itself_and_no_acknowledged_turn_is_lost(self, site, drill):
        faults = "kill hermes-gateway on hermes", "seal Vault", "cut gpu from hermes", "fill the volume"
        with Talker(site, 4) as talker:
            for name in *faults, "cut the power":
                drill.suffer(name, talker, limit=300)  # How long each takes is the benchmark's to say.
            assert talker.lost() == set()


def test_destroy_keeps_the_data_and_an_up_killed_again_and_again_is_finished_by_the_next(site, model):
    site("destroy", "--yes")
    assert traces(site) == []
    for number, seconds in enumerate([1.2, 2, 3, 4, 4.5, 5, 5.5, 6]):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        command = ["env", "--default-signal", *site.command, "up"]  # A test run in the background ignores SIGINT.
        with subprocess.Popen(command, env=site.env, start_new_session=True, **quiet) as up:
            time.sleep(seconds)
            os.killpg(up.pid, signal.SIGINT if number % 2 else signal.SIGKILL)
    site("up")
    site("drift")
    assert kept(site)
    assert f"playbook -i {site.folder}" not in output("ps", "-eo", "args")
    assert site("ask", "Describe our teapot").strip() == "Hello from a."
    assert "cast iron" in model.asked("Describe our teapot")[0].body["messages"][-1]["content"]


def test_a_wheel_and_a_git_url_install_a_working_hermesctl(site, model, granite, tmp_path):
    output(BIN / "uv", "build", "--wheel", "--no-build-isolation", "--python", sys.executable, "-o", tmp_path, ROOT)
    operators = []
    for name, source in ("wheel", next(tmp_path.glob("*.whl"))), ("git", f"git+{ROOT.as_uri()}"):
        output(BIN / "uv", "venv", "--python", sys.executable, tmp_path / name)
        output(BIN / "uv", "pip", "install", "--system-certs", "--python", tmp_path / name, source)
        operators.append(Operator(tmp_path / "a site", tmp_path / name / "bin/hermesctl"))
        operators[-1].env = {**site.env, "PATH": "/usr/sbin:/usr/bin:/sbin:/bin"}
    wheel, git = operators
    try:
        git("init")
        git.configure(brain_models=model.settings["brain_models"], memory_hindsight=False)
        git("check")
        wheel("up")
        assert wheel.gate(model, granite)["passed"]
        assert wheel.state["hosts"]["gpu"]["address"] != site.state["hosts"]["gpu"]["address"]
        neighbour = f"</dev/tcp/{site.state['hosts']['gpu']['address']}/22"
        assert wheel.attempt("ssh", "hermes", "--", f"timeout 1 bash -c '{neighbour}'").returncode == 124
        assert "other sites" in wheel.refusal("destroy", "--yes", "--purge")
        site("status")
    finally:
        wheel.remove()
    assert "other sites" in wheel.refusal("destroy", "--yes", "--purge")  # With no hosts left, it still tries.
    assert traces(wheel) == []
