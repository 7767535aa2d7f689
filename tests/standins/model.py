"""A model server whose replies are scripted, by the user's message: see `script`.

As `vllm` it serves OpenAI's API alone. As `ollama` it also loads and unloads, and as `units` it is a GPU host's loader
with its llama.cpp units. Like them, it refuses an unknown model and a wrong key, and stops when its client leaves.
"""

import asyncio
import json
import re
import time
from dataclasses import dataclass, field

from aiohttp import web

from tests.standins.server import Server


def script(*steps):
    """One step for each of the model's replies. A step has `say`, `words`, `quote` (a pattern in the tools' results)
    or `call` with `with`, and may have `silence` (seconds before the first byte), `pace` (between words) and
    `cut` (close, done or abort). A call is made again while its tool says that it is still running."""
    return "SCRIPT " + json.dumps(steps)


def _extracted(text):
    unknown = dict.fromkeys(["when", "where", "who", "why"], "N/A")
    facts = [{"what": what, "fact_type": "world", **unknown} for what in re.findall(r"FACT: ([^.]+\.)", text)]
    return {"facts": facts, "creates": [], "updates": [], "deletes": []}


@dataclass
class Request:
    body: dict
    started: float = field(default_factory=time.monotonic)
    ended: float | None = None
    abandoned: bool = False


class ScriptedModel(Server):
    def __init__(self, *models, kind="vllm", key=None, context=65536, room=2, load_seconds=0.0):
        self.models, self.kind, self.key, self.context = models, kind, key, context
        self.room, self.load_seconds = room, load_seconds
        self.loaded, self.most_loaded, self.unloaded_while_busy = set(), 0, False
        self.no_tools, self.requests, self.lag = set(), [], {}
        self.stuck, self.standing = False, {}
        """Scripts for the prompts that Hermes writes itself, by how they begin."""
        self.extractions = []
        """Hindsight's requests, which are kept apart. A fact is the sentence after FACT:."""

    @property
    def url(self):
        return f"{self.root}/v1"

    def asked(self, text):
        return [request for request in self.requests if text in json.dumps(request.body.get("messages"))]

    def routes(self):
        own = {
            "vllm": [],
            "ollama": [web.get("/api/ps", self._ps), web.post("/api/generate", self._generate)],
            "units": [
                web.get("/{unit}/health", self._health),
                web.get("/models/{unit}", self._state),
                web.post("/models/{unit}/{verb}", self._state),
            ],
        }
        base = "/{unit}/v1" if self.kind == "units" else "/v1"
        posts = [web.post(f"{base}/{path}", self._complete) for path in ("chat/completions", "completions")]
        return [
            web.get(f"{base}/models", self._list),
            web.post(f"{base}/embeddings", self._embed),
            *posts,
            *own[self.kind],
        ]

    def _admit(self, request, model=None):
        if self.key and request.headers.get("Authorization") != f"Bearer {self.key}":
            raise web.HTTPUnauthorized
        if model is not None and model not in self.models:
            raise web.HTTPNotFound(text=f"model {model!r} not found")
        if self.kind == "units" and model and model not in self.loaded:
            raise web.HTTPServiceUnavailable(text="Loading model")

    async def _load(self, model):
        if model not in self.loaded:
            await asyncio.sleep(self.load_seconds)
            self.loaded.add(model)
            self.most_loaded = max(self.most_loaded, len(self.loaded))

    def _unload(self, model):
        self.unloaded_while_busy |= any(r.body["model"] == model and not r.ended for r in self.requests)
        self.loaded.discard(model)

    async def _list(self, request):
        self._admit(request)
        length = {} if self.kind == "ollama" else {"max_model_len": self.context}
        return web.json_response({"data": [{"id": model, "object": "model", **length} for model in self.models]})

    async def _ps(self, _):
        return web.json_response(
            {"models": [{"name": f"{m}:latest", "context_length": self.context} for m in self.loaded]}
        )

    async def _generate(self, request):
        body = await request.json()
        self._admit(request, body["model"])
        self._unload(body["model"]) if body["keep_alive"] == 0 else await self._load(body["model"])
        return web.json_response({"done": True})

    async def _health(self, request):
        self._admit(request, request.match_info["unit"])
        return web.json_response({"status": "ok"})

    async def _state(self, request):
        unit, verb = request.match_info["unit"], request.match_info.get("verb")
        if verb:
            self._unload(unit) if verb == "unload" else await self._load(unit)
        free = (self.room - len(self.loaded)) * 10**9
        return web.json_response({"running": unit in self.loaded, "free_memory": free, "timeout": 99, "log": ""})

    async def _embed(self, request):
        body = await request.json()
        self._admit(request, body["model"])
        return web.json_response({"model": body["model"], "data": [{"index": 0, "embedding": [0.6, 0.8]}]})

    async def _complete(self, request):
        body = await request.json()
        self._admit(request, body["model"])
        if self.kind == "ollama":
            await self._load(body["model"])
        if "response_format" in body and "facts" in json.dumps(body).lower():
            self.extractions.append(Request(body))
            return await self._whole(body, {"say": json.dumps(_extracted(body["messages"][-1]["content"]))})
        self.requests.append(record := Request(body))
        try:
            step = self._step(body)
            await asyncio.sleep(step.get("silence", self.lag.get(body["model"], 0)))
            return await (self._stream(request, body, step, record) if body.get("stream") else self._whole(body, step))
        except asyncio.CancelledError, ConnectionError:
            record.abandoned = True
            raise
        finally:
            record.ended = record.ended or time.monotonic()

    def _step(self, body):
        messages = body.get("messages", [])
        for index, message in reversed(list(enumerate(messages))):
            text = str(message.get("content"))
            text = next((script(*steps) for start, steps in self.standing.items() if text.startswith(start)), text)
            _, found, steps = text.partition("Notes from earlier conversations")[0].partition("SCRIPT ")
            if found and message["role"] == "user":
                steps, _ = json.JSONDecoder().raw_decode(steps)
                unfinished = (m["role"] == "tool" and "Still running" in m["content"] for m in messages[index:])
                replies = sum(m["role"] == "assistant" for m in messages[index:]) - sum(unfinished)
                step = steps[min(replies, len(steps) - 1)]
                results = " ".join(m["content"] for m in messages if m["role"] == "tool")
                return {"say": re.search(step["quote"], results)[0]} if "quote" in step else step
        tools = [tool["function"]["name"] for tool in body.get("tools", [])]
        if tools == ["get_weather"] and body["model"] not in self.no_tools:
            return {"call": "get_weather", "with": {"city": "Oslo"}}
        return {"say": f"Hello from {body['model']}."}

    async def _whole(self, body, step):
        message = {"role": "assistant", "content": step.get("say")}
        if "call" in step:
            function = {"name": step["call"], "arguments": step.get("raw") or json.dumps(step["with"])}
            message["tool_calls"] = [{"id": f"call{len(self.requests)}", "type": "function", "function": function}]
        choice = {"index": 0, "message": message, "finish_reason": "tool_calls" if "call" in step else "stop"}
        if stuck := self.stuck and "call" not in step:
            choice |= {"message": {"role": "assistant", "content": ""}, "finish_reason": "error"}
        usage = {"prompt_tokens": 1, "completion_tokens": int(not stuck), "total_tokens": 2}
        reply = {"id": "1", "object": "chat.completion", "created": 0, "model": body["model"]}
        return web.json_response({**reply, "choices": [choice], "usage": usage})

    async def _stream(self, request, body, step, record):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)

        async def send(delta, finish=None):
            choice = {"index": 0, "delta": delta, "finish_reason": finish}
            event = {"id": "1", "object": "chat.completion.chunk", "model": body["model"], "choices": [choice]}
            await response.write(f"data: {json.dumps(event)}\n\n".encode())

        if "call" in step:
            arguments = step.get("raw") or json.dumps(step["with"])
            function = {"name": step["call"], "arguments": arguments[:-1] if "cut" in step else arguments}
            call = {"index": 0, "id": f"call{len(self.requests)}", "type": "function", "function": function}
            await send({"role": "assistant", "tool_calls": [call]})
        for word in [step["say"]] if "say" in step else [f"{body['model']}{n} " for n in range(step.get("words", 0))]:
            await send({"role": "assistant", "content": word})
            await asyncio.sleep(step.get("pace", 0))
        record.ended = time.monotonic()
        if step.get("cut") == "abort":
            request.transport.abort()
        if "cut" not in step:
            await send({}, step.get("finish", "tool_calls" if "call" in step else "stop"))
        if step.get("cut", "done") == "done":
            await response.write(b"data: [DONE]\n\n")
        return response
