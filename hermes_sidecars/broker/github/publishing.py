"""What pull requests and issues have in common: the guardrails on their text, and the mark by which they are known."""

import asyncio
import hashlib
import json
import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, Field

from hermes_sidecars.broker import Refused
from hermes_sidecars.broker.caps import Caps
from hermes_sidecars.broker.github.api import GitHub
from hermes_sidecars.broker.privacy import Privacy
from hermes_sidecars.broker.redaction import Secrets

Title = Annotated[str, Field(min_length=3, max_length=120)]
Body = Annotated[str, Field(min_length=1, max_length=20_000)]


class Published(BaseModel):
    summary: str
    url: str


class Publisher:
    def __init__(self, github: GitHub, allowed: Mapping[str, Any], secrets: Secrets, caps: Caps, privacy: Privacy):
        self.github, self.allowed, self.secrets, self.caps, self.privacy = github, allowed, secrets, caps, privacy
        self.one_at_a_time = asyncio.Lock()

    def listed(self, repository: str) -> str:
        for name in self.allowed:
            if name.lower() == repository.strip().lower():
                return name
        raise Refused("repositories", f"{repository[:100]} is not one of {', '.join(self.allowed)}.")

    def prose(self, text: str) -> str:
        """It can't mention anyone, close an issue, or carry a mark of ours."""
        inert = r"(?i)(@(?=\w)|<(?=!--)|\b(?:clos|fi|resol)(?=(?:e[sd]?|x(?:e[sd])?|ve[sd]?):? +(?:\S*#\d|https?:)))"
        return re.sub(inert, "\\1\N{ZERO WIDTH SPACE}", self.secrets.redact(text.strip()))

    def description(self, text: str, sources: list[str], public: bool, marks: list[str]) -> str:
        credits = "".join(f"- {source}\n" for source in self.privacy.credit(sources, public))
        hidden = "".join(f"\n{comment(mark)}" for mark in marks)
        return self.prose(f"{text}\n\nSources:\n{credits}") + f"\n\nWritten by an AI agent.\n{hidden}"


def mark_of(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def comment(mark: str) -> str:
    return f"<!-- hermes-homelab {mark} -->"


def same_title(one: str, other: str) -> bool:
    return re.findall(r"\w+", one.casefold()) == re.findall(r"\w+", other.casefold())
