"""An embedder, a reranker and a brain that go by shared words. Like llama.cpp, they refuse a text that is too long."""

import re
import zlib

from aiohttp import web

from tests.standins.server import Server


def words(text):
    return set(re.findall(r"[a-z]{1,5}|[^\x00-\x7f]", text.lower()))


class Retriever(Server):
    def __init__(self, dimensions=64):
        self.dimensions, self.longest, self.down, self.embedded = dimensions, 5000, None, []

    def routes(self):
        return [web.post("/v1/{endpoint}{rest:.*}", self._answer)]

    async def _answer(self, request):
        endpoint, body = request.match_info["endpoint"], await request.json()
        texts = body.get("input") or body.get("documents") or [""]
        if endpoint == self.down:
            return web.json_response({"error": {"message": "Loading model"}}, status=503)
        if max(map(len, texts)) > self.longest:
            return web.json_response({"error": {"message": "input is too large to process"}}, status=500)
        if endpoint == "embeddings":
            self.embedded += texts
            return web.json_response(
                {"data": [{"index": i, "embedding": self._vector(t)} for i, t in enumerate(texts)]}
            )
        if endpoint == "rerank":
            scores = [
                {"index": i, "relevance_score": len(words(t) & words(body["query"]))} for i, t in enumerate(texts)
            ]
            return web.json_response({"results": sorted(scores, key=lambda entry: -entry["relevance_score"])})
        return web.json_response({"choices": [{"message": body["messages"][-1], "finish_reason": "stop"}]})

    def _vector(self, text):
        vector = [0.001] * self.dimensions
        for word in words(text):
            vector[zlib.crc32(word.encode()) % self.dimensions] += 1
        return vector
