"""A copy of each client's wiki, which only that client's questions search. It is kept by POST /wiki.

{"manifest": {name: sha256}} drops every other page, and is answered with those wanted. {"pages": {name: text}} stores.
"""

import asyncio
import hashlib
import json
import shutil
from pathlib import Path

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from fieldkit_mcp.notes.index import scan
from fieldkit_mcp.workbench import Workbench

MAX_REQUEST_BYTES, MAX_WIKI_BYTES, MAX_PAGES, MAX_DEPTH = 48 << 20, 1 << 30, 200_000, 32
_sizes: dict[Path, dict[str, int]] = {}
"""Of each mirror's files. They are counted once after its manifest, and not for every batch of pages."""


async def receive(bench: Workbench, request: Request) -> Response:
    folder, body = bench.of(request.scope["bearer"]).wiki, bytearray()
    assert folder
    try:
        async for chunk in request.stream():
            body += chunk
            if len(body) > MAX_REQUEST_BYTES:
                raise ValueError(f"a request may have {MAX_REQUEST_BYTES >> 20} MiB")
        sent = json.loads(body)
        async with bench.turn("mirror", lambda _: None):
            step, given = (compare, sent["manifest"]) if "manifest" in sent else (store, sent["pages"])
            return JSONResponse({"wanted": await asyncio.to_thread(step, folder, given)})
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError, OSError) as error:
        return JSONResponse({"error": {"message": f"the wiki can't be mirrored: {error}"}}, 400)


def compare(folder: Path, manifest: dict[str, str]) -> list[str]:
    _sizes.pop(folder, None)
    held = scan(folder) if folder.exists() else {}
    for name in held.keys() - manifest.keys():
        (folder / name).unlink()
    same = {
        n for n in held.keys() & manifest.keys() if hashlib.sha256((folder / n).read_bytes()).hexdigest() == manifest[n]
    }
    return [name for name, digest in manifest.items() if digest and name not in same]


def store(folder: Path, pages: dict[str, str]) -> list[str]:
    if folder not in _sizes:
        _sizes[folder] = {str(file.relative_to(folder)): file.stat().st_size for file in folder.rglob("*")}
    sizes = _sizes[folder]
    sizes |= {name: len(text.encode()) for name, text in pages.items()}
    if len(sizes) > MAX_PAGES or sum(sizes.values()) > MAX_WIKI_BYTES:
        del _sizes[folder]
        raise ValueError(f"it may have {MAX_PAGES:,} pages and {MAX_WIKI_BYTES >> 30} GiB")
    for name, text in pages.items():
        parts = name.split("/")
        if any(part[:1] in ("", ".") for part in parts) or len(parts) > MAX_DEPTH or not name.lower().endswith(".md"):
            raise ValueError(f"{name[:200]!r} is not a page's name")
        shutil.rmtree(file := folder / name, ignore_errors=True)  # A folder may have had the name.
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(text.encode())  # A cut write has the wrong digest, and is sent again.
    return []
