"""A source as it came, before it is Markdown."""

import asyncio
import json
import sys
from dataclasses import dataclass

from hermes_sidecars.errors import Problem

MAX_BYTES = 32 << 20


@dataclass(frozen=True)
class Document:
    data: bytes
    media_type: str
    charset: str | None = None

    @property
    def is_pdf(self) -> bool:
        return self.data.startswith(b"%PDF-")

    async def converted(self) -> tuple[str, str]:
        """Its title and its text."""
        kind = filter(None, ["application/pdf" if self.is_pdf else self.media_type, self.charset])
        pipe = asyncio.subprocess.PIPE
        child = await asyncio.create_subprocess_exec(
            sys.executable, "-Im", "hermes_sidecars.wiki.convert", *kind, stdin=pipe, stdout=pipe, stderr=pipe
        )
        output, log = await child.communicate(self.data)
        if child.returncode:
            why = log.decode(errors="replace").strip().rpartition("\n")[2] or "it takes too long"
            raise Problem(f"the document can't be read: {why[:300]}")
        title, text = json.loads(output)
        return title, text
