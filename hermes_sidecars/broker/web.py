"""Read the public web. Each request, and so each redirect, goes through a proxy that refuses private addresses."""

import asyncio
import ssl

import httpx2
from pydantic import BaseModel

from hermes_sidecars.broker import Refused
from hermes_sidecars.errors import Problem
from hermes_sidecars.http import TRUST
from hermes_sidecars.wiki.document import MAX_BYTES, Document

MAX_REDIRECTS, SECONDS, PAGE_CHARACTERS = 8, 120, 20_000


class Page(BaseModel):
    summary: str
    text: str


class Web:
    def __init__(self, proxy: str | None) -> None:
        self._proxy = proxy

    async def web_fetch(self, url: str, start: int = 0) -> Page:
        """Read a public web page or PDF as Markdown, 20,000 characters at a time."""
        title, text = await (await self.fetch(url)).converted()
        more = f" Go on with start={start + PAGE_CHARACTERS}." if len(text) > start + PAGE_CHARACTERS else ""
        return Page(summary=f"{title[:200] or url}: {len(text)} characters.{more}", text=text[start:][:PAGE_CHARACTERS])

    async def fetch(self, address: str) -> Document:
        if not self._proxy:
            raise Refused("egress", "this site doesn't read the web. Its operator can set egress_web.")
        trust = ssl.create_default_context(cafile=TRUST)
        # Unpacked, a small reply could fill the memory.
        headers = {"User-Agent": "hermes-homelab", "Accept-Encoding": "identity"}
        try:
            url = httpx2.URL(address.strip())
            async with (
                asyncio.timeout(SECONDS),
                httpx2.AsyncClient(
                    proxy=self._proxy, verify=trust, trust_env=False, timeout=30, headers=headers
                ) as client,
            ):
                for _ in range(MAX_REDIRECTS):
                    if isinstance(result := await _get(client, url), Document):
                        return result
                    url = url.join(result)
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError) as error:
            if isinstance(error, httpx2.ProxyError) and str(error).startswith("403"):
                raise _private(url) from None
            raise Problem(f"{address[:200]} can't be fetched: {str(error) or type(error).__name__}") from None
        raise Problem(f"{address[:200]} redirects more than {MAX_REDIRECTS} times")


def _private(url: httpx2.URL) -> Refused:
    return Refused("egress", f"{url.netloc.decode()} is a private address, or not on port 80 or 443.")


async def _get(client: httpx2.AsyncClient, url: httpx2.URL) -> Document | str:
    """The document, or where it has moved."""
    if url.scheme not in ("http", "https") or not url.host or url.userinfo:
        raise Problem(f"{str(url)[:200]} is not an address like https://example.org/page, with no password in it")
    async with client.stream("GET", url) as reply:
        if reply.has_redirect_location:
            return reply.headers["location"]
        if reply.headers.get("x-squid-error", "").startswith("ERR_ACCESS_DENIED"):
            raise _private(url)
        if reply.status_code != 200 or reply.headers.get("content-encoding", "identity") != "identity":
            raise Problem(f"{url} answered {reply.status_code} {reply.headers.get('content-encoding', '')}".strip())
        data = bytearray()
        async for chunk in reply.aiter_raw():
            data += chunk
            if len(data) > MAX_BYTES:
                raise Problem(f"{url} is over {MAX_BYTES >> 20} MiB")
        media_type = reply.headers.get("content-type", "").partition(";")[0].strip().lower()
        return Document(bytes(data), media_type or "text/plain", reply.charset_encoding)
