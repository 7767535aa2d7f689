"""Fetch a page from the public web, and never from a private address, whatever its name or its redirects say."""

import asyncio
import ipaddress
import socket
import ssl
from collections.abc import Callable
from dataclasses import dataclass

import httpx2

from hermes_sidecars.errors import Problem
from hermes_sidecars.http import TRUST

MAX_BYTES, MAX_REDIRECTS, SECONDS = 32 << 20, 8, 120
_TRANSLATED = [ipaddress.ip_network(net) for net in ("64:ff9b::/96", "2002::/16", "::/96")]
"""These carry an IPv4 address, which may be private."""


@dataclass(frozen=True)
class Document:
    data: bytes
    media_type: str
    charset: str | None = None


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    address = getattr(address, "ipv4_mapped", None) or address
    return address.is_global and not address.is_multicast and not any(address in net for net in _TRANSLATED)


async def fetch(address: str, allowed: Callable[[str], bool] = is_public) -> Document:
    try:
        url = httpx2.URL(address.strip())
        async with asyncio.timeout(SECONDS):
            for _ in range(MAX_REDIRECTS):
                if isinstance(result := await _get(url, allowed), Document):
                    return result
                url = url.join(result)
    except (httpx2.HTTPError, httpx2.InvalidURL, OSError, UnicodeError) as error:
        raise Problem(f"{address[:200]} can't be fetched: {str(error) or type(error).__name__}") from None
    raise Problem(f"{address[:200]} redirects more than {MAX_REDIRECTS} times")


async def _get(url: httpx2.URL, allowed: Callable[[str], bool]) -> Document | str:
    """The document, or where it has moved. The address that was checked is the one connected to."""
    if url.scheme not in ("http", "https") or not url.host or url.userinfo:
        raise Problem(f"{str(url)[:200]} is not an address like https://example.org/page, with no password in it")
    host = url.raw_host.decode()
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    addresses = [str(entry[4][0]) for entry in sorted(found, key=lambda entry: entry[0] != socket.AF_INET)]
    if not all(map(allowed, addresses)):
        raise Problem(f"{url.host} is a private address, and pages come only from the public web")
    # Unpacked, a small reply could fill the memory.
    headers = {"Host": url.netloc.decode(), "User-Agent": "hermes-homelab", "Accept-Encoding": "identity"}
    pinned, named = url.copy_with(host=addresses[0]), {"sni_hostname": host}
    async with (
        httpx2.AsyncClient(verify=ssl.create_default_context(cafile=TRUST), trust_env=False, timeout=30) as client,
        client.stream("GET", pinned, headers=headers, extensions=named) as reply,
    ):
        if reply.has_redirect_location:
            return reply.headers["location"]
        if reply.status_code != 200 or reply.headers.get("content-encoding", "identity") != "identity":
            raise Problem(f"{url} answered {reply.status_code} {reply.headers.get('content-encoding', '')}".strip())
        data = bytearray()
        async for chunk in reply.aiter_raw():
            data += chunk
            if len(data) > MAX_BYTES:
                raise Problem(f"{url} is over {MAX_BYTES >> 20} MiB")
        media_type = reply.headers.get("content-type", "text/plain").partition(";")[0].strip().lower()
        return Document(bytes(data), media_type, reply.charset_encoding)
