"""The trace and the gate, on sessions in which the real Hermes met a brain that went wrong."""

import json
import subprocess

import pytest

from fieldkit_mcp import agent_runs_from_hermes_sessions
from tests.sites import BIN
from tests.standins.model import ScriptedModel, script

ENVELOPE = "mcp__fieldkit__spark_inference_envelope"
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


@pytest.fixture(scope="module")
def model(site):
    with ScriptedModel("a") as backend:
        site.configure(
            brain_models={"a": {"url": backend.url, "model": "a"}}, brain_timeout="20s", memory_hindsight=False
        )
        site("up")
        yield backend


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


def test_the_gate_asks_once_more_for_a_figure_left_out_and_fails_if_it_never_comes(site, model, granite):
    gguf = str(granite)
    measure = {"call": "mcp__fieldkit__measure_gguf_throughput", "with": {"gguf_path": gguf, "n_gen": 2, "n_prompt": 2}}
    model.standing = {
        "Measure the": [measure, {"quote": r"[\d.]+ tokens per second for prompt"}],
        "What was": [{"say": "Fast."}],
    }
    assert "lacks the measured" in site.json("gate", "--gguf", gguf, code=1)["failure"]
    model.standing["What was"] = [{"quote": r"[\d.]+ tokens per second for generation"}]
    report = site.json("gate", "--gguf", gguf)
    assert (report["question"].endswith("generation speed?"), report["reliability"]["tool_calls"]) == (True, 1)
