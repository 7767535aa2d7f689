"""Alerts that are owed, until each has reached its chat or its webhook. They outlive the process."""

import secrets
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

lazy import requests

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import read_json, write_json
from hermes_sidecars.http import TRUST
from hermes_sidecars.operations.home import inert
from hermes_sidecars.vault import delivered
from hermes_sidecars.watch import WEBHOOK
from hermes_sidecars.watch.incidents import Incidents

MOST_OWED = 100
RETRY_SECONDS = 30


@dataclass(frozen=True)
class Message:
    id: str
    to: str
    """WEBHOOK, or a home channel."""
    text: str
    status: str
    checks: dict[str, str]
    at: float


class Alerts:
    def __init__(self, file: Path, site: str, patience: float) -> None:
        self._file, self._site, self._saved = file, site, read_json(file, {"open": [], "owed": []})
        self._incidents = Incidents(patience, self._saved["open"])
        self._retry_at: dict[str, float] = {}
        self.owed = [Message(**message) for message in self._saved["owed"]]

    def observe(self, failing: Mapping[str, str], homes: Iterable[str]) -> None:
        for alert in self._incidents.observe(failing, time.monotonic()):
            print(text := alert.text(self._site), flush=True)
            for to in [*homes, *[WEBHOOK] * (WEBHOOK in delivered.values())]:
                self.owed.append(Message(secrets.token_hex(8), to, text, alert.status, alert.checks, time.time()))
        self.owed = self.owed[-MOST_OWED:]
        self._save()

    def deliver(self, post: Callable[[Message], bool]) -> None:
        """In order, for each destination. `post` is for chats, and returns whether the message is there now."""
        waiting = {to for to, moment in self._retry_at.items() if moment > time.monotonic()}
        for message in list(self.owed):
            try:
                if message.to in waiting or not (self._hook if message.to == WEBHOOK else post)(message):
                    waiting.add(message.to)
                    continue
            except (Problem, OSError) as problem:
                print(f"error: an alert for {message.to} must wait: {delivered.mask(str(problem))}", flush=True)
                self._retry_at[message.to] = time.monotonic() + RETRY_SECONDS
                waiting.add(message.to)
                continue
            self.owed = [other for other in self.owed if other is not message]
            self._save()

    def _hook(self, message: Message) -> bool:
        text = inert(message.text)  # Slack and Mattermost read `text`, and Discord 2,000 characters of `content`.
        body: dict[str, Any] = {"site": self._site, "status": message.status, "checks": message.checks}
        try:
            url, body = delivered.value(WEBHOOK), body | {"text": text, "content": text[:2000]}
            reply = requests.post(url, json=body, timeout=15, verify=TRUST, allow_redirects=False)
        except requests.RequestException as error:  # Its text would have part of the URL.
            raise Problem(type(error).__name__) from None
        if reply.status_code >= 300:
            raise Problem(f"it answered {reply.status_code}")
        return True

    def _save(self) -> None:
        state = {"open": list(self._incidents.open), "owed": [asdict(message) for message in self.owed]}
        with suppress(OSError):  # A full disk is just what there may be to tell of.
            if state != self._saved:
                write_json(self._file, state)
                self._saved = state
