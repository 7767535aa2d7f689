"""hermesctl, before there is any host."""

import json
import os
import shutil
import subprocess

import pytest

from fieldkit_mcp.trace import AgentRun, ToolCall
from hermes_sidecars.files import locked
from hermesctl import play
from hermesctl.commands.agent import GATE_TOOL, Turn, gate_failure
from tests.sites import BIN, Operator
from tests.standins.model import ScriptedModel

MEASURED = ToolCall(GATE_TOOL, "ok", '{"prompt_tokens_per_second": 1285.9, "generation_tokens_per_second": 47.1}')


def test_init_leaves_a_site_as_it_is(site):
    site.configure(brain_timeout="5m")
    site("init")
    assert "5m" in (site.folder / "group_vars/all.yml").read_text()
    assert "is valid" in site("check")


def test_other_files_in_a_site_are_kept_and_never_read_as_hosts(tmp_path):
    (tmp_path / "notes.txt").write_text("stranger\n")
    site = Operator(tmp_path)
    site("init")
    listed = site.playbook("--list-hosts")
    assert "hermes" in listed.stdout
    assert "stranger" not in listed.stdout + listed.stderr
    assert (tmp_path / "notes.txt").read_text() == "stranger\n"


def test_init_on_a_model_server_has_no_gpu_host(tmp_path):
    site = Operator(tmp_path)
    with ScriptedModel("nomic-embed-text", "qwen3") as server:
        site("init", "--model-url", server.root)
        line, named = "./run --site mine init --model-url http://box:11434 --model qwen3:32b", Operator(tmp_path / "c")
        named.typed(line, {"http://box:11434": server.root})
    assert "model: qwen3:32b" in (named.folder / "group_vars/all.yml").read_text()
    assert "hosts vault, hermes;" in site("check")
    assert "model: qwen3" in (tmp_path / "group_vars/all.yml").read_text()
    assert "--model" in Operator(tmp_path / "b").refusal("init", "--model-url", server.root)


def test_up_and_the_play_refuse_a_wrong_setting_before_anything_changes(site):
    site.configure(brain_modles={})
    assert '"brain_models"' in site.refusal("up")
    assert '"brain_models"' in site.playbook().stdout.replace('\\"', '"')
    assert not (site.folder / ".state").exists()


def test_a_second_up_is_refused(site):
    site.configure(brain_models={"a": {"url": "http://127.0.0.1:9", "model": "a"}})
    (site.folder / ".state").mkdir()
    with locked(site.folder / ".state/lock"):
        assert "another hermesctl" in site.refusal("up")


def test_a_machine_that_cannot_host_guests_says_what_to_use(site, tmp_path):
    site.env["PATH"] = str(tmp_path)
    assert "--provider ssh" in site.refusal("up")


def test_state_from_a_newer_release_is_refused(site):
    (site.folder / ".state").mkdir()
    (site.folder / ".state/site.json").write_text(json.dumps({"format": 99}))
    assert "newer release" in site.refusal("status")


@pytest.mark.parametrize("words", ["status", "ask hello", "ssh hermes", "brain show", "secret list", "drift", "gate"])
def test_commands_before_up_say_to_run_it(site, words):
    assert " up" in site.refusal(*words.split())


def test_a_usage_error_does_not_pass_for_drift(site):
    assert "unrecognized" in site.refusal("drift", "--everything")


def test_destroy_wants_a_yes(site):
    assert "--yes" in site.refusal("destroy", "--data")
    shutil.rmtree(site.folder)
    assert " init" in site.refusal("destroy", "--yes")


@pytest.mark.parametrize(
    ("calls", "answer", "completed", "failure"),
    [
        ([MEASURED], "It reads 1,285.9 and writes 47.1.", True, None),
        ([MEASURED], "About 1286 and 47 tokens a second.", True, None),
        ([MEASURED], "It reads 1285.9 tokens a second.", True, "lacks"),
        ([MEASURED], "It reads 11285.9 and writes 147.1.", True, "lacks"),
        ([MEASURED], "1285.9 and 47.1", False, "didn't complete"),
        ([], "1285.9 and 47.1", True, "no successful call"),
        ([ToolCall(GATE_TOOL, "tool_error", "no such file")], "1285.9 and 47.1", True, "no successful call"),
        ([ToolCall("measure", "format_error", ""), MEASURED], "1285.9 and 47.1", True, "malformed"),
    ],
)
def test_the_gate_wants_a_clean_call_and_its_figures(calls, answer, completed, failure):
    found = gate_failure(Turn(answer, completed, "ai-default", AgentRun(tuple(calls), answer)))
    assert failure in found if failure else found is None


def test_a_module_that_dies_on_a_host_is_reported_with_its_last_words(tmp_path):
    task = {"shell": "echo out of luck > /proc/$PPID/fd/2; kill -KILL $PPID"}
    (tmp_path / "play.yml").write_text(json.dumps([{"hosts": "localhost", "gather_facts": False, "tasks": [task]}]))
    env = {**os.environ, **play.ENVIRONMENT, "ANSIBLE_STDOUT_CALLBACK": "events"}
    command = [BIN / "ansible-playbook", "-i", tmp_path / "hosts.yml", tmp_path / "play.yml"]
    (tmp_path / "hosts.yml").write_text("all:")
    printed = subprocess.run(command, env=env, input="", capture_output=True, text=True).stdout
    assert "It exited with 137. out of luck" in json.loads(printed.splitlines()[-1])["message"]
