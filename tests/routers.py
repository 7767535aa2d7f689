"""The real router as a process on loopback, and a client that streams through any router."""

import asyncio
import json
import socket
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import aiohttp

from hermesctl.settings import schema
from hermesctl.settings.brain import brain_of
from tests.sites import REAL_MODEL, eventually
from tests.standins.model import script

TOKENS = {"health": "admin-token", "hermes": "agent-token", "laptop": "laptop-token"}
TOKENS |= {"hermes.memory": "memory-token", "hermes.operator": "operator-token"}


def post(url, body, token, seconds=REAL_MODEL):
    """(status, JSON). With no body, a GET."""
    data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
    request = urllib.request.Request(
        url, data, {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    )
    try:
        with urllib.request.urlopen(request, timeout=seconds) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as error:
        return error.code, json.load(error)


def chat(text, **fields):
    return {"model": "ai-default", "messages": [{"role": "user", "content": text}], **fields}


class Router:
    """Configured from a site's settings, as the play would."""

    def __init__(self, folder, keys=None, python=sys.executable, cap=(), **settings):
        self.folder, self.python, self.cap, self.process = Path(folder), python, cap, None
        self.listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
        self.root = f"http://127.0.0.1:{self.listener.getsockname()[1]}"
        self.url = f"{self.root}/v1"
        (self.folder / "tokens").write_text(json.dumps(TOKENS))
        (self.folder / "keys").write_text(json.dumps(keys or {}))
        self.configure(**settings)

    def configure(self, units=None, **settings):
        config = brain_of(schema.conform(settings, schema.options(), {}), self.folder, {}).for_router({}, None)
        for name, model in config["models"].items() if units else ():
            model |= {"url": f"{units.root}/{name}/v1", "loader": units.root, "memory": 10**9}
        config |= {name: str(self.folder / name) for name in ("tokens", "keys", "state")}
        (self.folder / "config").write_text(json.dumps({**config, "url": self.url, "agents": ["hermes"]}))

    def start(self):
        command = ["bash", "-c", f'exec "$@" 3<&{self.listener.fileno()}', "-", *self.cap, self.python]
        arguments = ["-m", "hermes_sidecars.router", self.folder / "config"]
        self.process = subprocess.Popen([*command, *arguments], pass_fds=[self.listener.fileno()])
        self.tell("sync")
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()
        self.listener.close()

    def tell(self, verb, **body):
        return post(f"{self.root}/brain/{verb}", body, TOKENS["health"])

    def show(self):
        return post(f"{self.root}/brain", None, TOKENS["laptop"])[1]

    def settles_on(self, model, seconds=20):
        eventually(lambda: self.show()["model"] == model, seconds, 0.05)

    def ask(self, body, path="/chat/completions", client="laptop"):
        return post(self.url + path, body, TOKENS[client])


async def stream(session, url, token, body, opened=lambda: None):
    """The words of a streamed answer. Raises if it doesn't end as a whole one does."""
    headers = {"Authorization": f"Bearer {token}"}
    async with session.post(f"{url}/chat/completions", json={**body, "stream": True}, headers=headers) as reply:
        assert reply.status == 200, await reply.text()
        opened()
        events = [line[6:].strip() async for line in reply.content if line.startswith(b"data: ")]
    assert events[-1] == b"[DONE]"
    return "".join(json.loads(event)["choices"][0]["delta"].get("content") or "" for event in events[:-1]).split()


def stream_across_flips(url, token, flip, models, flips=20, per_flip=50, words=20, pace=0.02):
    """Before each flip, half of its requests are streaming; the other half arrive while it runs.

    Returns how many each model served, having checked that every answer is whole and from one model.
    """

    async def drive():
        body, answers = chat(script({"words": words, "pace": pace})), []
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            for number in range(flips):
                opened = asyncio.Semaphore(0)
                early = [
                    asyncio.create_task(stream(session, url, token, body, opened.release)) for _ in range(per_flip // 2)
                ]
                async with asyncio.timeout(20):
                    for _ in early:
                        await opened.acquire()
                assert not all(task.done() for task in early)
                flipping, late = asyncio.create_task(asyncio.to_thread(flip, models[(number + 1) % 2])), []
                for _ in range(per_flip // 2):
                    late.append(asyncio.create_task(stream(session, url, token, body)))
                    await asyncio.sleep(words * pace / 15)
                answers += await asyncio.gather(*early, *late)
                await flipping
        return answers

    answers = asyncio.run(drive())
    served = {model: answers.count([f"{model}{n}" for n in range(words)]) for model in models}
    assert sum(served.values()) == len(answers) == flips * per_flip
    return served
