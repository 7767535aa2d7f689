"""The router beside LiteLLM, a flip's warming, and the tuned build of llama.cpp."""

import asyncio
import json
import os
import re
import socket
import statistics
import subprocess
import sys
import time
import urllib.request
import uuid
from collections.abc import Iterator
from pathlib import Path

import aiohttp
import uvloop
import yaml

from benchmarks.rig import Rig, Row, peer_environment, seconds
from hermesctl import play
from hermesctl.site import Site
from tests.routers import TOKENS, Router, chat
from tests.sites import ROOT, eventually, free_port

LITELLM = "litellm[proxy]==1.116.0"
TOKEN = TOKENS["laptop"]
ROUNDS, ROUND_SECONDS = 3, 2.0
SENTENCE = 'The agent read "notes.md", found 3 tasks — and did them.\n'
BODIES = {
    "small": chat("Hello"),
    "200 KB": {
        **chat(""),
        "messages": [{"role": role, "content": SENTENCE * 31} for role in ("assistant", "user")] * 50,
    },
}
LOADS = {  # llama-bench's options, and the target.
    "reading a prompt, as served": ("-p 512 -n 0 -fa 1", 1 / 2.5),
    "reading a prompt, without flash attention": ("-p 512 -n 0 -fa 0", 1 / 2.5),
    "writing, as served": ("-p 0 -n 32 -fa 1", None),
}


def latency(rig: Rig) -> Iterator[Row]:
    """Each client sends its next request on getting an answer. Added latency is the mean, less the backend's own."""
    ports = {"backend": free_port(), "litellm": free_port()}
    urls = {name: f"http://127.0.0.1:{port}/v1" for name, port in ports.items()}
    rig.start(sys.executable, "-m", "benchmarks.backend", ports["backend"], cwd=ROOT)
    model = {"model": "openai/a", "api_base": urls["backend"], "api_key": "none"}
    config = {"model_list": [{"model_name": "ai-default", "litellm_params": model}]}
    (rig.folder / "litellm.yml").write_text(yaml.safe_dump(config | {"general_settings": {"master_key": TOKEN}}))
    options = ["--config", rig.folder / "litellm.yml", "--host", "127.0.0.1", "--port", ports["litellm"]]
    offline = {**os.environ, "LITELLM_LOCAL_MODEL_COST_MAP": "True", "LITELLM_LOG": "ERROR"}
    litellm = rig.start(
        peer_environment(LITELLM) / "litellm", *options, "--telemetry=False", env=offline, stdout=subprocess.DEVNULL
    )
    eventually(lambda: all(map(_listens, ports.values())), 120)
    with Router(rig.folder, brain_models={"a": {"url": urls["backend"], "model": "a"}}) as router:
        urls["ours"] = router.url
        for size, body in BODIES.items():
            for clients in 1, 64:
                rounds = [{n: uvloop.run(_mean(url, body, clients)) for n, url in urls.items()} for _ in range(ROUNDS)]
                ours, peer = (statistics.median(r[name] - r["backend"] for r in rounds) for name in ("ours", "litellm"))
                yield Row(f"added latency, {size}, {clients} at once / LiteLLM", ours * 1e3, peer * 1e3, "ms", 1 / 20)
        yield Row("peak memory / LiteLLM", _peak(router.process.pid), _peak(litellm.pid), "MB", 1 / 6)
    litellm.terminate()


def warming(rig: Rig) -> Iterator[Row]:
    """With Hermes's own system prompt. Cold is a prompt of the same length that the router hasn't seen."""
    site = rig.site
    site("ask", "Hello")
    system = json.loads(site.on("hermes", "hermes sessions export -").splitlines()[0])["system_prompt"]
    url, token = site.json("brain", "show")["url"], site("brain", "key", "hermes").strip()
    tool = {"type": "function", "function": {"name": "note", "parameters": {"type": "object", "properties": {}}}}

    def first_token(prefix: str, question: str) -> None:
        messages = [{"role": "system", "content": f"{prefix} {system}"}, {"role": "user", "content": question}]
        body = {**chat(""), "messages": messages, "tools": [tool], "stream": True, "max_tokens": 4}
        headers = {"Authorization": f"Bearer {token}"}
        request = urllib.request.Request(f"{url}/chat/completions", json.dumps(body).encode(), headers)
        with urllib.request.urlopen(request) as events:
            next(line for line in events if re.search(rb'"content":"[^"]|"tool_calls"', line))

    for model in reversed(site.json("brain", "show")["models"]):
        site("brain", "use", "large" if model == "quick" else "quick")
        first_token(seen := uuid.uuid4().hex, "Hello")
        site("brain", "use", model)
        warm = seconds(lambda seen=seen: first_token(seen, "Who are you?"))
        cold = seconds(lambda: first_token(uuid.uuid4().hex, "Who are you?"))
        yield Row(f"first token after a flip to {model} / cold", warm, cold, "s", 1 / 4)
    site("brain", "auto")


def tuned(rig: Rig) -> Iterator[Row]:
    """Time to read 512 tokens, and to write 32. The first run compiles llama.cpp, which takes minutes."""
    site, times = rig.site, {}
    for build in "tuned", "packaged":
        site.configure(brain_build=build)
        site("up")
        brain = play.plans(Site(site.folder))[0].brain
        bench = f"{brain.llama('gpu').path}/bin/llama-bench -m {brain.models['quick'].gguf} -o json"
        times[build] = [
            json.loads(site.on("gpu", f"{bench} {options}"))[0]["avg_ns"] / 1e9 for options, _ in LOADS.values()
        ]
    for (name, (_, target)), ours, peer in zip(LOADS.items(), *times.values(), strict=True):
        yield Row(f"{name}: tuned / packaged", ours, peer, "s", target)


async def _mean(url: str, body: object, clients: int) -> float:
    data, headers = json.dumps(body).encode(), {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"}

    async def request() -> float:
        started = time.perf_counter()
        async with session.post(f"{url}/chat/completions", data=data, headers=headers) as reply:
            assert b"get_weather" in await reply.read()
        return time.perf_counter() - started

    async def client(until: float) -> list[float]:
        times = [await request()]
        while time.perf_counter() < until:
            times.append(await request())
        return times

    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        await asyncio.gather(*(request() for _ in range(clients)))
        times = await asyncio.gather(*(client(time.perf_counter() + ROUND_SECONDS) for _ in range(clients)))
    return statistics.mean(one for each in times for one in each)


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return not probe.connect_ex(("127.0.0.1", port))


def _peak(pid: int) -> float:
    return int(re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1e3


PARTS = [latency, warming, tuned]
