"""fieldkit beside a bare server, PyPI's fieldkit, llama.cpp's own reader and estimate, and itself on a tenth."""

import json
import random
import re
import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import gguf

from benchmarks.rig import Rig, Row, medians, peer_environment, seconds
from fieldkit_mcp.gguf import read_header
from fieldkit_mcp.memory import footprint, shape_of_gguf
from hermes_sidecars.programs import attempt, run
from hermesctl import play
from hermesctl.settings.plan import Plan
from hermesctl.site import Site
from tests.clients import over_stdio
from tests.programs import small_model
from tests.sites import BIN
from tests.standins.retriever import Retriever

BARE = """from mcp.server.mcpserver import MCPServer
server = MCPServer("bare")
server.add_tool(lambda: "", name="nothing")
server.run()"""
PEER = "from fieldkit.harness.mcp import build_mcp_server; build_mcp_server().run()"
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}
SMALL, LARGE = 1000, 10_000


def start(rig: Rig) -> Iterator[Row]:
    peer = peer_environment("fieldkit[harness]==0.34.1", "mcp<2") / "python"
    commands = [BIN / "fieldkit-mcp"], [sys.executable, "-c", BARE], [peer, "-c", PEER]
    ours, bare, theirs = medians(*(partial(_list_tools, command) for command in commands), rounds=15)
    yield Row("start to tool list / a bare server", ours, bare, "s", 1.2)
    yield Row("start to tool list / PyPI's fieldkit", ours, theirs, "s", None)


def header(rig: Rig) -> Iterator[Row]:
    model = _plan(rig).brain.models["quick"].gguf
    ours, peer = medians(lambda: read_header(model), lambda: gguf.GGUFReader(model), rounds=3)
    yield Row("reading a header / gguf.GGUFReader", ours, peer, "s", 1 / 100)


def estimate(rig: Rig) -> Iterator[Row]:
    """Two real models, and two with random weights for the architectures that are too large to fetch."""
    plan, smol = _plan(rig), small_model()
    python, source, llama = (plan.programs[name].path for name in ("converter", "llama-source", "llama"))
    run(python / "bin/python", "-IB", Path(__file__).with_name("architectures.py"), smol, rig.folder / "random")
    models = [plan.brain.models["quick"].gguf]
    for folder in Path(smol), *sorted((rig.folder / "random").iterdir()):
        models.append(rig.folder / f"{folder.name}.gguf")
        run(python / "bin/python", "-EsB", source / "convert_hf_to_gguf.py", folder, "--outfile", models[-1])
    for model in models:
        found = read_header(model)
        for context in 4096, 65536:
            # What it really allocates. llama-fit-params counts this build's compute buffer twice.
            options = f"-c {context} -n 1 -p Hi -no-cnv -fa on -fit off --no-warmup --no-mmap -v".split()
            log = attempt(llama / "bin/llama-completion", "-m", model, *options).stderr
            theirs = sum(map(int, re.findall(r"memory_breakdown_print: .*?(\d+) = +\d+ \+", log)))
            ours = footprint(shape_of_gguf(found), found.tensor_bytes, context).total / 2**20
            yield Row(
                f"memory, {found.architecture} at {context}: our error / llama.cpp's",
                abs(ours - theirs),
                theirs,
                "MiB",
                0.05,
            )


def growth(rig: Rig) -> Iterator[Row]:
    """Ten times the input may take ten times as long. The models are stand-ins, so that only our own work is timed."""
    chance = random.Random(1)
    words = ["".join(chance.choices("abcdefghijklmnopqrstuvwxyz", k=chance.randint(2, 9))) for _ in range(20_000)]
    weights = [1 / rank for rank in range(1, len(words) + 1)]
    text = chance.choices(words, weights, k=LARGE * 150)
    call = {"id": "1", "function": {"name": "tool", "arguments": "{}"}}
    times: dict[str, list[float]] = {}
    for size in SMALL, LARGE:
        notes, export = rig.folder / f"notes{size}", rig.folder / f"export{size}.jsonl"
        with export.open("w") as sessions:
            for n in range(size):
                body = " ".join(text[n * 150 : (n + 1) * 150])
                (notes / str(n % 30)).mkdir(parents=True, exist_ok=True)
                (notes / f"{n % 30}/{n}.md").write_text(f"# Note {n}\n\n{body}\n")
                result = {
                    "role": "tool",
                    "tool_call_id": "1",
                    "tool_name": "tool",
                    "content": json.dumps({"result": body}),
                }
                rows = [{"role": "user", "content": body}, *[{"role": "assistant", "tool_calls": [call]}, result] * 3]
                print(json.dumps({"messages": rows}), file=sessions)
        with Retriever(384) as models, over_stdio(rig.folder, "--notes", notes, "--brain", models.root) as tools:
            ask = partial(tools, "ask_second_brain", query=" ".join(text[:12]))
            times.setdefault("indexing notes", []).append(seconds(ask))
            times.setdefault("a question", []).extend(medians(ask, rounds=9))
        times.setdefault("the trace", []).extend(medians(partial(run, BIN / "fieldkit-mcp", "trace", export), rounds=5))
    for name, (small, large) in times.items():
        yield Row(f"{name}: {LARGE} / {SMALL}", large, small, "s", LARGE / SMALL)


def _plan(rig: Rig) -> Plan:
    return next(plan for plan in play.plans(Site(rig.site.folder)) if plan.host == "gpu")


def _list_tools(command: list[object]) -> None:
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, text=True, bufsize=1, **pipes) as server:
        print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": HELLO}), file=server.stdin)
        server.stdout.readline()
        print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=server.stdin)
        print(json.dumps({"jsonrpc": "2.0", "id": 2, "method": "tools/list"}), file=server.stdin)
        assert json.loads(server.stdout.readline())["result"]["tools"]
        server.kill()


PARTS = [start, header, estimate, growth]
