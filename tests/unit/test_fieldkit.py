"""fieldkit through a real client, as far as it goes without llama.cpp. Molecule does the rest."""

import ast
import inspect
import os
import struct
import subprocess
import sys
from xml.etree import ElementTree

import pytest
import yaml
from markdown_it import MarkdownIt

from tests.clients import over_stdio
from tests.ggufs import write_gguf
from tests.sites import ROOT
from tests.standins.hub import Hub

ARGUMENTS = {
    "spark_inference_envelope": "model_size",
    "spark_weight_footprint": "params_b dtype",
    "measure_gguf_throughput": "gguf_path n_gen n_prompt",
    "measure_gguf_perplexity": "gguf_path corpus_path",
    "quantize_gguf": "model_path outdir variants dry_run",
    "publish_quant_dry_run": "base_model repo_name variants recommended_variant perplexity tokens_per_sec article_slug",
    "ask_second_brain": "query retrieve_k rerank_k max_tokens provenance",
}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root, outside = tmp_path_factory.mktemp("my models"), write_gguf(tmp_path_factory.mktemp("outside") / "secret.gguf")
    good = write_gguf(root / "tiny-F16.gguf").read_bytes()
    (root / "cut.gguf").write_bytes(good[:-100])
    (root / "text.gguf").write_text("Not a model")
    (root / "absurd.gguf").write_bytes(b"GGUF" + struct.pack("<IQQ", 3, 1 << 60, 1))
    (root / "link.gguf").symlink_to(outside)
    (root / "out").symlink_to(outside.parent)
    (root / "utf16.txt").write_text("Some words", encoding="utf-16")
    os.mkfifo(root / "pipe.gguf")
    for name, size in ("huge", 1 << 43), ("linked", 1000):
        (root / name).mkdir()
        with (root / name / "model.safetensors").open("wb") as sparse:
            sparse.truncate(size)
        sizes = "hidden_size num_attention_heads num_hidden_layers max_position_embeddings vocab_size"
        (root / name / "config.json").write_text(str(dict.fromkeys(sizes.split(), 8)).replace("'", '"'))
    (root / "linked/tokenizer.json").symlink_to(outside)
    return root


@pytest.fixture(scope="module")
def hub():
    with Hub(
        {"org/Far-1B": {"README.md": b"\xef\xbb\xbf---\r\nlicense: other\r\nlicense_name: far-1\r\n---\r\n"}}
    ) as hub:
        yield hub


@pytest.fixture(scope="module")
def tools(root, hub):
    with over_stdio(root, command=[sys.executable, "-m", "fieldkit_mcp"], HF_ENDPOINT=hub.root, HF_TOKEN="x") as tools:
        yield tools


def test_there_are_exactly_seven_typed_tools_and_two_only_read(tools):
    listed = tools.listed()
    assert {name: " ".join(tool.input_schema["properties"]) for name, tool in listed.items()} == ARGUMENTS
    assert [name for name, tool in listed.items() if tool.annotations.read_only_hint] == list(ARGUMENTS)[:2]
    assert all("summary" in tool.output_schema["properties"] for tool in listed.values())


def test_the_specs_import_without_the_sdk():
    code = "import json, sys, fieldkit_mcp as f; json.dumps(f.MCP_TOOL_SPECS); assert 'mcp' not in sys.modules"
    subprocess.run([sys.executable, "-c", f"{code}; f.build_mcp_server(); assert 'mcp' in sys.modules"], check=True)


def test_the_envelope_is_against_this_hosts_memory_and_a_file_is_read(tools):
    envelope = tools("spark_inference_envelope", model_size="70B")
    assert [(fit["dtype"], fit["weights_gb"]) for fit in envelope["precisions"]][:2] == [("fp16", 140), ("fp8", 70)]
    assert all(
        fit["headroom_gb"] == pytest.approx(envelope["memory_gb"] - fit["total_gb"], abs=0.2)
        for fit in envelope["precisions"]
    )
    assert not tools("spark_inference_envelope", model_size="tiny-F16.gguf")["kv_cache_estimated"]
    assert tools("spark_weight_footprint", params_b=70, dtype="4-bit")["weights_gb"] == 35


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("spark_inference_envelope", {"model_size": "big"}, "names no number"),
        ("spark_weight_footprint", {"params_b": -1}, "greater than 0"),
        ("spark_weight_footprint", {"params_b": 7, "dtype": "fp"}, "not a precision"),
        *(
            ("measure_gguf_throughput", {"gguf_path": path}, cause)
            for path, cause in {
                "gone.gguf": "missing",
                "--help": "missing",
                "pipe.gguf": "not a regular file",
                "cut.gguf": "cut off",
                "text.gguf": "magic number",
                "absurd.gguf": "the limit is",
                "link.gguf": "outside",
                "../outside0/secret.gguf": "outside",
                "a\0b": "not a usable path",
            }.items()
        ),
        ("measure_gguf_throughput", {"gguf_path": "tiny-F16.gguf", "n_gen": 10**9}, "less than or equal"),
        ("measure_gguf_perplexity", {"gguf_path": "tiny-F16.gguf", "corpus_path": "/etc/passwd"}, "outside"),
        ("measure_gguf_perplexity", {"gguf_path": "tiny-F16.gguf", "corpus_path": "utf16.txt"}, "Save it as UTF-8"),
        ("quantize_gguf", {"model_path": "tiny-F16.gguf", "outdir": "out/x"}, "outside"),
        ("quantize_gguf", {"model_path": "tiny-F16.gguf", "outdir": "cut.gguf"}, "not a folder"),
        ("quantize_gguf", {"model_path": "tiny-F16.gguf", "outdir": "q", "variants": ["; ls"]}, "not a variant"),
        ("quantize_gguf", {"model_path": "tiny-F16.gguf", "outdir": ".", "variants": ["f16"]}, "exists"),
        ("quantize_gguf", {"model_path": "huge", "outdir": "q"}, "won't fit"),
        ("quantize_gguf", {"model_path": "linked", "outdir": "q"}, "outside"),
        ("publish_quant_dry_run", {"base_model": "org/m", "repo_name": "../x", "variants": ["Q8_0"]}, "repo_name"),
        ("ask_second_brain", {"query": "anything"}, "no notes are configured"),
    ],
)
def test_bad_input_gets_a_tool_error_that_names_the_cause(tools, tool, arguments, cause):
    assert cause in tools.refusal(tool, **arguments)


def test_quantizing_only_plans_unless_told(tools, root):
    plan = tools("quantize_gguf", model_path="tiny-F16.gguf", outdir="planned", variants=["q4_k_m, Q8"])
    assert [(o["path"], o["state"]) for o in plan["outputs"]] == [
        (f"{root}/planned/tiny-{variant}.gguf", "planned") for variant in ("Q4_K_M", "Q8_0")
    ]
    assert not (root / "planned").exists()


def test_a_card_has_the_base_models_licence_and_marks_figures_that_were_not_measured(tools, hub):
    arguments = {"base_model": "org/Far-1B", "repo_name": "me/Far-GGUF", "variants": ["Q4_K_M", "Q8_0"]}
    hostile = "<script>\n# [x](y)"
    staged = tools("publish_quant_dry_run", **arguments, perplexity={"q4_k_m": 9.5, "Q8_0": 9.1}, article_slug=hostile)
    _, fields, body = staged["card"].split("---\n", 2)
    assert yaml.safe_load(fields).items() >= {"license": "other", "license_name": "far-1"}.items()
    assert "| 9.5 † |" in body
    assert "<p>Write-up: &lt;script&gt; # [x](y)</p>" in MarkdownIt().render(body)
    assert len(ElementTree.fromstring(staged["plot_svg"]).findall("{*}circle")) == 2
    assert tools("publish_quant_dry_run", **arguments)["folder"] != staged["folder"]
    assert hub.requests == [("GET", None)] * 2

    unknown = tools("publish_quant_dry_run", **arguments | {"base_model": "org/private"})
    assert (unknown["licence"], "license" in unknown["card"]) == (None, False)


def test_no_code_in_the_package_can_push():
    """It can reach only these endpoints of a model server, read a page, and run these programs."""
    from fieldkit_mcp import services

    harmless = """argparse array asyncio collections contextlib dataclasses fcntl fieldkit_mcp functools hashlib
        hmac html importlib inspect itertools json markdown_it math mcp mmap os pathlib pydantic re secrets shutil
        sqlite3 sqlite_vec starlette stat struct sys tempfile time typing unicodedata uvicorn yaml"""
    reaching, programs = set(), set()
    for file in (ROOT / "fieldkit_mcp").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                names = [node.module] if isinstance(node, ast.ImportFrom) else [alias.name for alias in node.names]
                reaching |= {(file.name, n) for n in names if n.split(".")[0] not in harmless.split()}
            elif isinstance(node, ast.Call) and (called := ast.unparse(node.func)) in ("run", "_measure"):
                programs.add(ast.unparse(node.args[0 if called == "run" else 5]))
            elif isinstance(node, ast.Attribute) and any(
                w in node.attr for w in ("exec", "spawn", "connection", "popen")
            ):
                assert (file.name, node.attr) == ("workbench.py", "create_subprocess_exec") or file.name in (
                    "index.py",
                    "ledger.py",
                )
    assert reaching == {
        ("services.py", "httpx2"),
        ("services.py", "ssl"),
        ("hardware.py", "platform"),
        ("hardware.py", "subprocess"),
    }
    assert programs == {"program", "'llama-bench'", "'llama-perplexity'", "'llama-quantize'", "safetensors.CONVERTER"}
    assert services.Endpoint.__args__ == ("chat/completions", "embeddings", "rerank")
    assert 'client.stream("GET", url)' in inspect.getsource(services.read_public)
