"""The skills, through the real Hermes. The brain is scripted; the other models are real."""

import hashlib
import json
import re
from datetime import UTC, datetime

import pytest

from tests.sites import REAL_MODEL, ROOT, eventually
from tests.standins.model import ScriptedModel, script

OWN_SKILL = {
    "SKILL.md": b"\xef\xbb\xbf---\r\nname: mine\r\ndescription: Count {{ spoons }}.\r\n---\r\n100%n ${HOME}\r\n",
    "assets/a picture %n.bin": bytes(range(256)),
    "scripts/go": b"#!/bin/sh\necho gone",
}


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


def test_models_that_left_the_settings_are_removed(model, gpu):
    assert gpu.run("pgrep llama-server || ls /etc/systemd/system | grep -e llama-quick -e llama-large").failed


def test_hindsight_switched_off_is_removed_and_its_data_stays(model, hermes):
    assert hermes.run("pgrep -u hermes-memory || ls /etc/systemd/system/hindsight*").failed
    assert hermes.file("/var/lib/hermes/hindsight/17/PG_VERSION").exists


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


def test_a_commands_output_and_errors_keep_their_order(site, model):
    (result,) = site.results(model, ("terminal", {"command": "for n in {1..50}; do echo $n; echo -$n >&2; done"}))
    assert result["output"].split() == [str(sign * n) for n in range(1, 51) for sign in (1, -1)]


def test_the_shell_cannot_use_the_broker(site, model):
    command = (
        "curl -so /dev/null -w '%{http_code}\\n' -d {} 127.0.0.1:8030/mcp; cat /var/lib/hermes-homelab/tokens/broker*"
    )
    status, *refusals = site.results(model, ("terminal", {"command": command}))[0]["output"].splitlines()
    assert (status, ["Permission denied" in line for line in refusals]) == ("403", [True] * 3)  # The proxy's.


def test_the_ladder_runs_as_a_cron_job_and_stages_the_measured_figures(site, model, shelf):
    corpus = {"wiki.test.raw": shelf / "corpus.txt"}
    site.typed("./run ssh gpu -- 'cat > /var/lib/fieldkit/hermes/corpus.txt' < wiki.test.raw", corpus)
    source, variants = "/srv/models/shelf/SmolLM2-135M-Instruct", ["Q4_0", "Q8_0"]
    calls = [("quantize_gguf", {"model_path": source, "outdir": "ladder", "variants": variants, "dry_run": False})]
    for path in (f"ladder/SmolLM2-135M-Instruct-{variant}.gguf" for variant in variants):
        calls.append(("measure_gguf_throughput", {"gguf_path": path, "n_gen": 16, "n_prompt": 16}))
        calls.append(("measure_gguf_perplexity", {"gguf_path": path, "corpus_path": "corpus.txt"}))
    calls.append(("publish_quant_dry_run", {"base_model": source, "repo_name": "me/night", "variants": variants}))
    prompt = script(*({"call": f"mcp__fieldkit__{name}", "with": given} for name, given in calls), {"say": "laddered"})
    now = datetime.now(UTC).isoformat(timespec="seconds")
    site("ssh", "hermes", "--", "hermes", "cron", "create", now, prompt, "--skill", "quant-ladder")
    site.on("hermes", "systemctl restart hermes-gateway")  # Its scheduler ticks as it starts.
    eventually(lambda: site.on("hermes", "grep -rlx laddered /var/lib/hermes/home/cron/output || true"), REAL_MODEL, 2)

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
