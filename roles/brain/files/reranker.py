"""Serve a cross-encoder's safetensors at /v1/rerank, as llama-server would. It imports nothing of ours.

llama.cpp drops a BERT cross-encoder's pooling layer and its segment ids, and then ranks at random.

python reranker.py FOLDER NAME HOST PORT KEY_FILE CONTEXT
"""

import hmac
import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import torch
import transformers

BATCH = 16
MAX_DOCUMENTS = 1000
folder, name, host, port, key_file, context = sys.argv[1:]
tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
model = transformers.AutoModelForSequenceClassification.from_pretrained(folder, use_safetensors=True).eval()
one_at_a_time = threading.Lock()


def scores(query: str, documents: list[str]) -> list[float]:
    found: list[float] = []
    for start in range(0, len(documents), BATCH):
        batch = documents[start : start + BATCH]
        with one_at_a_time, torch.inference_mode():
            options = {"padding": True, "truncation": True, "max_length": int(context), "return_tensors": "pt"}
            found += model(**tokenizer([query] * len(batch), batch, **options)).logits[:, -1].tolist()
    return found


class Handler(BaseHTTPRequestHandler):
    timeout = 60

    def do_GET(self) -> None:
        offered = self.headers.get("Authorization", "").encode()
        if not hmac.compare_digest(offered, b"Bearer " + Path(key_file).read_bytes().strip()):
            return self._refuse(401, "a valid bearer token is required")
        if self.path == "/health":
            return self._answer(200, {"status": "ok"})
        if self.path != "/v1/rerank":
            return self._refuse(404, "this model only reranks")
        try:
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            query, documents, top = request["query"], request["documents"], int(request.get("top_n") or MAX_DOCUMENTS)
            if len(documents) > MAX_DOCUMENTS or not all(isinstance(text, str) for text in (query, *documents)):
                raise TypeError
        except (ValueError, LookupError, TypeError):
            return self._refuse(400, f"query must be a text, and documents a list of at most {MAX_DOCUMENTS}")
        ranked = sorted(enumerate(scores(query, documents)), key=lambda pair: -pair[1])[:top]
        return self._answer(200, {"model": name, "results": [{"index": i, "relevance_score": s} for i, s in ranked]})

    do_POST = do_GET

    def _refuse(self, status: int, message: str) -> None:
        self._answer(status, {"error": {"message": message, "type": "invalid_request_error", "code": status}})

    def _answer(self, status: int, body: object) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """The router asks for /health every two seconds."""


ThreadingHTTPServer((host, int(port)), Handler).serve_forever()
