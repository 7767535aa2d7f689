"""The skills and the trace, through the real Hermes. The brain is scripted; the other models are real."""

import hashlib
import json
import re
import subprocess
from datetime import UTC, datetime

import pytest

from fieldkit_mcp import agent_runs_from_hermes_sessions
from tests.sites import BIN, ROOT, eventually
from tests.standins.model import ScriptedModel, script

OWN_SKILL = {
    "SKILL.md": b"\xef\xbb\xbf---\r\nname: mine\r\ndescription: Count {{ spoons }}.\r\n---\r\n100%n ${HOME}\r\n",
    "assets/a picture %n.bin": bytes(range(256)),
    "scripts/go": b"#!/bin/sh\necho gone",
}
ENVELOPE = "mcp__fieldkit__spark_inference_envelope"


@pytest.fixture(scope="module")
def model(site, shelf, tmp_path_factory):
    skill = tmp_path_factory.mktemp("skills") / "mine"
    for name, data in OWN_SKILL.items():
        (skill / name).parent.mkdir(parents=True, exist_ok=True)
        (skill / name).write_bytes(data)
    (skill / "scripts/go").chmod(0o755)
    expert = {"source": str(shelf / "SmolLM2-135M-Instruct"), "kind": "expert", "quant": "Q6_K", "max_tokens": 24}
    with ScriptedModel("a") as backend:
        backend.skill = skill
        site.configure(
            brain_models={
                "a": {"url": backend.url, "model": "a"},
                "atlas": {**expert, "expertise": "geography"},
                "lawyer": {**expert, "expertise": "law"},
            },
            brain_model_folders=[str(shelf)],
            brain_timeout="20s",
            memory_hindsight=False,
            hermes_agent_skills=[str(skill.parent)],
            hermes_agent_config={"agent": {"max_turns": 30}},
        )
        site("up")
        yield backend


def test_hermes_loads_each_skill_unchanged_and_the_users_own_are_byte_for_byte(site, model):
    names = ["spark-serve", "vertical-route", "quant-ladder", "llm-wiki"]
    *ours, mine = site.results(model, *(("skill_view", {"name": name}) for name in [*names, "mine"]))
    assert [view["content"] for view in ours] == [(ROOT / "files/skills" / n / "SKILL.md").read_text() for n in names]
    assert mine["description"] == "Count {{ spoons }}."
    assert all(name in model.requests[-1].body["messages"][0]["content"] for name in names)
    folder = "/etc/hermes-homelab/skills/mine"
    for name, data in OWN_SKILL.items():
        assert site.on("hermes", f"sha256sum < '{folder}/{name}'").split()[0] == hashlib.sha256(data).hexdigest()
    assert site.results(model, ("terminal", {"command": f"{folder}/scripts/go"}))[0]["output"] == "gone"
    (model.skill / "assets/a picture %n.bin").unlink()
    assert "no longer wanted" in site("drift", code=2)


def test_spark_serve_raises_one_lane_at_a_time_and_tears_it_down(site, model, gpu):
    raised, second, answer = site.results(
        model,
        ("mcp__broker__raise_lane", {"model": "atlas", "minutes": 5}),
        ("mcp__broker__raise_lane", {"model": "lawyer"}),
        ("mcp__broker__ask_model", {"model": "atlas", "prompt": "Say hi."}),
    )
    assert (raised["lane"], "one model at a time" in second["error"], bool(answer["answer"])) == ("atlas", True, True)
    assert gpu.service("llama-atlas").is_running
    assert site.results(model, ("mcp__broker__lower_lane", {}))[0]["lane"] is None
    assert gpu.run("pgrep llama-server").rc == 1


def test_vertical_route_asks_the_expert_and_frees_its_memory(site, model, gpu):
    question = {"model": "atlas", "prompt": "What is the capital of France?"}
    listed, answer = site.results(model, ("mcp__broker__list_models", {}), ("mcp__broker__ask_model", question))
    assert {entry["name"]: entry["expertise"] for entry in listed["models"]} == {
        "a": None,
        "atlas": "geography",
        "lawyer": "law",
    }
    assert "Paris" in answer["answer"]
    assert gpu.run("pgrep llama-server").rc == 1


def test_the_shell_cannot_use_the_broker(site, model):
    command = (
        "curl -so /dev/null -w '%{http_code}\\n' -d {} 127.0.0.1:8030/mcp; cat /var/lib/hermes-homelab/tokens/broker*"
    )
    status, *refusals = site.results(model, ("terminal", {"command": command}))[0]["output"].splitlines()
    assert (status, ["Permission denied" in line for line in refusals]) == ("403", [True] * 3)  # The proxy's.


def test_the_ladder_runs_as_a_cron_job_and_stages_the_measured_figures(site, model):
    source, variants = "/srv/models/shelf/SmolLM2-135M-Instruct", ["Q4_0", "Q8_0"]
    calls = [("quantize_gguf", {"model_path": source, "outdir": "ladder", "variants": variants, "dry_run": False})]
    for path in (f"ladder/SmolLM2-135M-Instruct-{variant}.gguf" for variant in variants):
        calls.append(("measure_gguf_throughput", {"gguf_path": path, "n_gen": 16, "n_prompt": 16}))
        calls.append(("measure_gguf_perplexity", {"gguf_path": path, "corpus_path": "/srv/models/shelf/corpus.txt"}))
    calls.append(("publish_quant_dry_run", {"base_model": source, "repo_name": "me/night", "variants": variants}))
    prompt = script(*({"call": f"mcp__fieldkit__{name}", "with": given} for name, given in calls), {"say": "laddered"})
    now = datetime.now(UTC).isoformat(timespec="seconds")
    site("ssh", "hermes", "--", "hermes", "cron", "create", now, prompt, "--skill", "quant-ladder")
    site.on("hermes", "systemctl restart hermes-gateway")  # Its scheduler ticks as it starts.
    eventually(lambda: site.on("hermes", "grep -rlx laddered /var/lib/hermes/home/cron/output || true"), 300, 2)

    conversation = json.dumps(model.asked("laddered")[-1].body["messages"]).replace("\\", "")
    assert "# The quantization ladder" in conversation
    card = site.on("gpu", "cat /var/lib/fieldkit/hermes/staged/me--night/README.md")
    scores, speeds = (
        list(dict.fromkeys(re.findall(rf"{words} ([\d.]+\d)", conversation)))
        for words in ("corpus.txt is", "for prompt processing and")
    )
    assert re.findall(r"\| ([\d.]+) ± [\d.]+ \| ([\d.]+) ±", card) == list(zip(scores, speeds, strict=True))
    assert float(scores[0]) > float(scores[1])
    assert "license: apache-2.0" in card


GOOD = {"call": ENVELOPE, "with": {"model_size": "7B"}}
WRONG = {  # The script, each call's outcome, and whether the run finished.
    "nothing": ([GOOD, {"say": "Fine."}], ["ok"], True),
    "an unknown tool": ([{"call": "zzz", "with": {}}, {"say": "Oh."}], ["format_error"], True),
    "unknown tools to the end": ([{"call": "zzz", "with": {}}], ["format_error"] * 2, False),
    "a missing argument": (
        [{"call": ENVELOPE, "with": {"size": "7B"}}, GOOD, {"say": "Oh."}],
        ["format_error", "ok"],
        True,
    ),
    "arguments that aren't JSON": (
        [{"call": ENVELOPE, "raw": "{model_size: 7B}"}, {"say": "Oh."}],
        [],  # Hermes drops the reply, and the export never shows it.
        False,
    ),
    "the tool's own failure": (
        [{"call": ENVELOPE, "with": {"model_size": "big"}}, {"say": "Oh."}],
        ["tool_error"],
        True,
    ),
    "a call left as text": ([{"say": '<tool_call>{"name": "terminal"'}], ["format_error"], False),
    "a stream cut in a call": ([{**GOOD, "cut": "abort"}], [], False),
    "a brain that dies after a call": ([GOOD, {"words": 0, "cut": "abort"}], ["ok"], False),
    "an answer that ran too long": ([{"say": "First", "finish": "length"}, {"say": " and last."}], [], True),
}


def test_the_trace_tells_what_went_wrong_in_each_real_export(site, model, tmp_path):
    for name, (steps, _, _) in WRONG.items():
        site.attempt("ask", f"{name}: {script(*steps)}")
    sessions = [json.loads(line) for line in site.on("hermes", "hermes sessions export -").splitlines()]
    by_name = {s["messages"][0]["content"].partition(": SCRIPT")[0]: s for s in sessions if s["messages"]}
    (export := tmp_path / "export.jsonl").write_text("".join(json.dumps(by_name[name]) + "\n" for name in WRONG))
    runs = zip(WRONG, agent_runs_from_hermes_sessions(export), strict=True)
    found = {name: ([call.outcome for call in run.calls], run.answer is not None) for name, run in runs}
    assert found == {name: (outcomes, finished) for name, (_, outcomes, finished) in WRONG.items()}
    assert json.loads(subprocess.check_output([BIN / "fieldkit-mcp", "trace", export])) == {
        "n_runs": 10,
        "tool_calls": 4,
        "tool_format_errors": 5,
        "format_error_rate": 5 / 9,
        "clean_run_rate": 0.6,
        "finished_rate": 0.5,
    }
