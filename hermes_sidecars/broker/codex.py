"""Pass a question to Codex. Each connection to its socket is one `codex exec`, under a user of its own."""

import asyncio
import json
import uuid
from typing import Annotated

from pydantic import BaseModel, Field

from hermes_sidecars.broker.caps import Caps
from hermes_sidecars.broker.redaction import Secrets
from hermes_sidecars.errors import Problem


class Answer(BaseModel):
    summary: str
    answer: str


class Codex:
    def __init__(self, secrets: Secrets, caps: Caps, socket: str, daily: int) -> None:
        self._secrets, self._caps, self._socket, self._daily = secrets, caps, socket, daily
        self._one_at_a_time = asyncio.Lock()  # Two at once could both spend the login's one refresh token.

    async def ask_codex(self, question: Annotated[str, Field(min_length=1, max_length=100_000)]) -> Answer:
        """Ask OpenAI's Codex what is beyond you. It leaves this site, and sees only your text. There is a daily cap."""
        if "CODEX_AUTH_JSON" not in self._secrets:
            raise Problem("this is off, until the operator runs `secret set CODEX_AUTH_JSON`")
        sent = await asyncio.to_thread(self._secrets.redact, question)
        async with self._one_at_a_time:
            reader, writer = await asyncio.open_unix_connection(self._socket)
            try:
                self._caps.spend("questions to Codex", self._daily, uuid.uuid4().hex)
                writer.write(sent.encode(errors="replace"))
                writer.write_eof()
                events = [json.loads(line) for line in (await reader.read()).splitlines() if line.startswith(b"{")]
            finally:
                writer.close()
        said = [
            e["item"]["text"] for e in events if e["type"] == "item.completed" and e["item"]["type"] == "agent_message"
        ]
        if not said or events[-1]["type"] != "turn.completed":
            why = next((e["error"]["message"] for e in events if e["type"] == "turn.failed"), "it stopped or timed out")
            raise Problem(f"Codex gave no answer: {why[:300]}")
        note = "" if sent == question else " Secrets were taken out of the question."
        return Answer(summary=f"Codex answered.{note}", answer=self._secrets.mask(said[-1]))
