"""The package's only use of the network: models that it asks, and a model card that it reads."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from ssl import SSLContext
from typing import Any, Literal

import httpx2

from fieldkit_mcp.errors import Refusal

Endpoint = Literal["chat/completions", "embeddings", "rerank"]
MAX_CARD_BYTES = 1 << 20


class Down(Refusal):
    """A service gave no usable answer."""


@dataclass(frozen=True)
class Service:
    """A server with OpenAI's API."""

    url: str
    model: str
    key_file: Path | None = field(default=None, repr=False)

    async def ask(self, endpoint: Endpoint, **body: Any) -> Any:
        """No limit on the wait: the router has one, and our caller can leave."""
        return await self._request("POST", f"{self.url}/{endpoint}", {"model": self.model, **body}, None)

    async def control(self, verb: str = "", **body: Any) -> Any:
        """Where the server is our router: what it says of the brain, after doing `verb`."""
        url = f"{self.url.removesuffix('/v1')}/brain"
        return await (
            self._request("POST", f"{url}/{verb}", body, None) if verb else self._request("GET", url, None, 5)
        )

    async def _request(self, method: str, url: str, body: Any, seconds: float | None) -> Any:
        key = self.key_file.read_text(encoding="utf-8-sig").strip() if self.key_file else ""
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        try:
            async with httpx2.AsyncClient(verify=_trust(), trust_env=False) as client:
                timeout = httpx2.Timeout(seconds, connect=5)
                reply = await client.request(method, url, json=body, headers=headers, timeout=timeout)
            if reply.status_code != 200:
                said = reply.text
                with suppress(ValueError, LookupError, TypeError):
                    said = str(reply.json()["error"]["message"])
                raise Down(f"{url} answered {reply.status_code}: {' '.join(said.split())[:300]}")
            return reply.json()
        except (httpx2.HTTPError, ValueError) as error:
            raise Down(f"{url} gave no answer ({type(error).__name__})") from None


async def read_public(url: str) -> str:
    """The start of a page. No credential is sent."""
    try:
        client = httpx2.AsyncClient(verify=_trust(), follow_redirects=True, timeout=10)
        async with client, client.stream("GET", url) as reply:
            start = await anext(reply.raise_for_status().aiter_bytes(MAX_CARD_BYTES), b"")
            return start.decode("utf-8-sig", errors="replace")
    except httpx2.HTTPError as error:
        raise Down(f"{url} can't be read ({type(error).__name__})") from None


@cache
def _trust() -> SSLContext:
    return httpx2.create_ssl_context()
