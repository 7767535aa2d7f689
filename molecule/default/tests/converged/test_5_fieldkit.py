"""The seven tools with real models: as deployed, on HTTP, and as anyone would run them, on stdio."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.clients import over_http, over_stdio
from tests.routers import chat, post
from tests.sites import ONE_CORE, PATIENCE, SUDO, eventually

NOTES = {
    "home/nas.md": "# The NAS\n\nIt is backed up every Sunday at three.\n\n## Disks\n\nFour, in one pool.",
    "home/ups.md": "The UPS battery was replaced in March, and lasts twenty minutes.",
    "cat.md": "Our cat is called Miso, and she sleeps on the router.",
    "garden.md": "Tomatoes need watering every second day in July.",
    "bread.md": "Sourdough needs twelve hours to rise in the fridge.",
}
ENDLESS = {"n_gen": 30000, "n_prompt": 8}


@pytest.fixture(scope="module")
def notes(site, shelf, tmp_path_factory):
    folder = tmp_path_factory.mktemp("private") / "my notes"
    for name, text in NOTES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    site.configure(fieldkit_notes=str(folder), brain_model_folders=[str(shelf)])
    site("up")
    return folder


@pytest.fixture(scope="module")
def on_http(site, notes):
    token = site.on("hermes", ". /var/lib/hermes/home/.env; echo $FIELDKIT_TOKEN")
    return lambda mode="legacy": over_http(f"http://{site.state['hosts']['gpu']['address']}:8010/mcp", token, mode)


@pytest.fixture(scope="module")
def on_stdio(site, notes, shelf, router, plan, tmp_path_factory):
    root = tmp_path_factory.mktemp("a, b")
    (root / "key").write_text(router[1])
    (converter := root / "convert_hf_to_gguf.py").write_text(site.on("gpu", f"cat /usr/local/bin/{converter.name}"))
    converter.chmod(0o755)
    options = ["--root", shelf, "--root", "/var/lib/hermes-homelab/models", "--notes", notes]
    options += ["--brain", router[0], "--key-file", root / "key"]
    path = f"{root}:{plan.programs['llama'].path}/bin:{os.environ['PATH']}"
    return lambda *more: over_stdio(root, *options, *more, PATH=path, **ONE_CORE)


@pytest.fixture(scope="module")
def gguf(plan):
    return str(plan.brain.models["quick"].gguf)


def benchmarks():
    """How many of ours run, in a guest or here."""
    return int(subprocess.run(["pgrep", "-cf", "^[^ ]*llama-bench .* -p 8 "], capture_output=True).stdout)


@pytest.fixture(params=["stdio", "http"])
def tools(request, on_stdio, on_http, shelf):
    with on_stdio() if request.param == "stdio" else on_http("auto") as connected:
        yield SimpleNamespace(call=connected, shelf=shelf if request.param == "stdio" else "/srv/models/shelf")


def test_each_of_the_seven_works_with_a_real_model(tools):
    call, source, corpus = tools.call, f"{tools.shelf}/SmolLM2-135M-Instruct", f"{tools.shelf}/corpus.txt"
    assert call("spark_weight_footprint", params_b=0.135)["weights_gb"] == 0.27
    order = {"model_path": source, "outdir": "made", "variants": ["Q8_0"], "dry_run": False}
    (made,) = call("quantize_gguf", **order)["outputs"]
    assert (made["state"], call("quantize_gguf", **order)["outputs"][0]["state"]) == ("written", "there already")
    assert call("spark_inference_envelope", model_size=made["path"])["params_b"] == pytest.approx(0.135, abs=0.001)
    speed = call("measure_gguf_throughput", gguf_path=made["path"], n_gen=8, n_prompt=16)
    assert (speed["generation_tokens_per_second"] > 1, speed["note"]) == (True, None)
    quality = call("measure_gguf_perplexity", gguf_path=made["path"], corpus_path=corpus)
    assert 1 < quality["perplexity"] < 100
    assert "needs at least 1024" in call.refusal(
        "measure_gguf_perplexity", gguf_path=made["path"], corpus_path=f"{source}/config.json"
    )

    staged = call(
        "publish_quant_dry_run", base_model="HuggingFaceTB/SmolLM2-135M-Instruct", repo_name="me/s", variants=["Q8_0"]
    )
    assert (staged["licence"], staged["warnings"], len(staged["files"])) == ("apache-2.0", [], 3)
    assert (
        f"| {quality['perplexity']} ± {quality['standard_error']} | {speed['generation_tokens_per_second']} ± "
        in staged["card"]
    )

    answer = call("ask_second_brain", query="What is our cat called?", rerank_k=1, max_tokens=32)
    assert ("Miso" in answer["answer"], answer["sources"][0]["path"], answer["down"]) == (True, "cat.md", {})
    by_meaning = call("ask_second_brain", query="bread proofing time", retrieve_k=1, provenance=None, max_tokens=1)
    assert by_meaning["sources"][0]["path"] == "bread.md"
    reranked = call("ask_second_brain", query="how long can we run in a power cut", retrieve_k=6, max_tokens=1)
    assert reranked["sources"][0]["path"] == "home/ups.md"


def test_the_real_brain_asks_the_envelope_tool(site, notes):
    turn = site.json("ask", "what's the inference envelope for a 70B at fp8?")
    assert {"name": "mcp__fieldkit__spark_inference_envelope", "outcome": "ok"} in turn["tool_calls"]
    assert "70" in turn["answer"]


def test_the_embedder_and_the_reranker_are_checked_and_budgeted(site, notes, plan):
    assert site.checks()["gpu", "retrieval"]["ok"]
    assert plan.brain.memory("gpu") > plan.brain.models["large"].memory + 5e8


@pytest.mark.parametrize("way", ["stdio", "legacy", "auto"])
def test_long_jobs_report_answer_pings_take_turns_and_stop_when_cancelled(on_stdio, on_http, gguf, way):
    with on_stdio() if way == "stdio" else on_http(way) as tools:
        running, waiting = [], []
        first = tools.begin("measure_gguf_throughput", progress=running, gguf_path=gguf, **ENDLESS)
        eventually(lambda: any("llama-bench" in message for message in running))
        second = tools.begin("measure_gguf_throughput", progress=waiting, gguf_path=gguf, n_gen=2, n_prompt=2)
        eventually(lambda: any("waiting for another job" in message for message in waiting))
        if way != "auto":  # The newest protocol has no ping.
            tools.portal.start_task_soon(tools.client.session.send_ping).result(timeout=30)
        eventually(lambda: benchmarks() == 1)
        first.cancel()
        assert not second.result(timeout=PATIENCE).is_error
        assert benchmarks() == 0


def test_a_client_that_disconnects_stops_its_job(site, on_http, gguf):
    call = {"name": "measure_gguf_throughput", "arguments": {"gguf_path": gguf, **ENDLESS}}
    body = json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call})
    token = site.on("hermes", ". /var/lib/hermes/home/.env; echo $FIELDKIT_TOKEN")
    headers = (
        f"Authorization: Bearer {token}\nContent-Type: application/json\nAccept: application/json, text/event-stream"
    )
    command = ["curl", "-sH@-", "-d", body, f"http://{site.state['hosts']['gpu']['address']}:8010/mcp"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, text=True) as curl:
        curl.stdin.write(headers)
        curl.stdin.close()
        eventually(benchmarks)
        curl.kill()
    eventually(lambda: not benchmarks(), 30)


def test_a_job_that_outlasts_a_call_is_collected_by_the_next_and_dies_with_the_server(on_stdio, gguf):
    with on_stdio("--patience", "0.5") as tools:
        results = [tools("measure_gguf_throughput", gguf_path=gguf, n_gen=32, n_prompt=32)]
        while not results[-1]["finished"]:
            assert len(results) < 200
            results.append(tools("measure_gguf_throughput", gguf_path=gguf, n_gen=32, n_prompt=32))
        assert ("Still running" in results[0]["summary"], results[-1]["prompt_stddev"] >= 0) == (True, True)
        tools("measure_gguf_throughput", gguf_path=gguf, **ENDLESS)
        eventually(lambda: benchmarks() == 1)
    eventually(lambda: not benchmarks(), 30)


def test_a_cancelled_quantization_leaves_no_file(site, on_http, plan):
    with on_http() as tools:
        progress, order = [], {"outdir": "cancelled", "variants": ["IQ4_XS"], "dry_run": False}
        job = tools.begin("quantize_gguf", progress=progress, model_path=str(plan.brain.models["large"].gguf), **order)
        eventually(lambda: site.on("gpu", "find /var/lib/fieldkit -path '*cancelled*.gguf' -size +0"))
        job.cancel()
        eventually(lambda: not site.on("gpu", "ls -A /var/lib/fieldkit/hermes/cancelled"), 30)


def test_an_output_that_will_not_fit_the_disk_is_refused(gguf, tmp_path):
    mounted = ["sh", "-c", 'mount -t tmpfs -o size=100m none "$0" && exec "$@"', tmp_path]
    command = [*SUDO, "unshare", "--mount", *mounted, sys.executable, "-Bm", "fieldkit_mcp"]
    with over_stdio(tmp_path, "--root", Path(gguf).parent, command=command) as tools:
        assert "GB of disk" in tools.refusal("quantize_gguf", model_path=gguf, outdir="q", dry_run=False)


def test_a_measurement_notes_that_the_brain_was_busy(on_http, router, gguf):
    with on_http() as tools:
        progress = []
        job = tools.begin("measure_gguf_throughput", progress=progress, gguf_path=gguf, n_gen=32, n_prompt=8)
        eventually(benchmarks, every=0.02)
        (
            talk := threading.Thread(
                target=post, args=(f"{router[0]}/chat/completions", chat("Hi", max_tokens=2), router[1])
            )
        ).start()
        assert "busy on the same device" in job.result().structured_content["note"]
        talk.join()
