"""The whole site's health, as its watchdogs last told it."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from hermes_sidecars import slack
from hermes_sidecars.files import read_json, write_json
from hermes_sidecars.operations.home import inert
from hermes_sidecars.vault import delivered
from hermes_sidecars.watch import QUIET_SECONDS
from hermes_sidecars.watch.alerts import Alerts, Message

RELAY_SECONDS = 60


class Board:
    def __init__(self, folder: Path, site: str, hosts: list[str], patience: float) -> None:
        self._homes_file = folder / "homes.json"
        self._started, self._posted = time.monotonic(), dict[str, list[str]]()
        self.alerts = Alerts(folder / "alerts.json", site, patience)
        self.heard = dict.fromkeys(hosts, self._started)
        self.checks: dict[str, dict[str, dict[str, Any]]] = {host: {} for host in hosts}
        self.held: dict[str, bool] = {}
        self._mute: dict[str, bool] = {}
        self.homes = {host: home for host, home in read_json(self._homes_file, {}).items() if host in hosts}
        """Each agent's home channel, kept for the day that we start and it doesn't."""

    def report(
        self, host: str, checks: dict[str, dict[str, Any]], held: bool, home: str | None, posted: list[str], mute: bool
    ) -> dict[str, str]:
        """Returns what the host is to post. It can reach its chat, whichever that is, and we may not."""
        self.heard[host], self._posted[host] = time.monotonic(), [str(number) for number in posted]
        self.checks[host] = {
            name: {"ok": bool(row["ok"]), "detail": str(row["detail"]), "cures": int(row["cures"])}
            for name, row in checks.items()
        }
        self.held[host], self._mute[host] = held, mute
        if self.homes.get(host) != home:
            self.homes = {name: str(channel) for name, channel in (self.homes | {host: home}).items() if channel}
            with suppress(OSError):
                write_json(self._homes_file, self.homes)
        return {message.id: message.text for message in self.alerts.owed if self._herald(message.to) == host}

    def is_quiet(self, host: str) -> bool:
        return time.monotonic() - self.heard[host] > QUIET_SECONDS

    def failing(self) -> dict[str, str]:
        found = {}
        for host in self.heard:
            if self.is_quiet(host):
                found[host] = "the whole host has gone quiet. Is it on, and is its watchdog running?"
            if not self.held.get(host):
                found |= {f"{host}/{name}": row["detail"] for name, row in self.checks[host].items() if not row["ok"]}
        return found

    def tick(self) -> None:
        # Just after our own start, silence says nothing of the others.
        if all(self.checks.values()) or time.monotonic() - self._started > QUIET_SECONDS:
            self.alerts.observe(self.failing(), sorted(set(self.homes.values())))
        self.alerts.deliver(self._post)

    def _herald(self, home: str) -> str | None:
        return min((host for host in self.homes if self.homes[host] == home), key=self.is_quiet, default=None)

    def _post(self, message: Message) -> bool:
        if not (host := self._herald(message.to)) or any(message.id in ids for ids in list(self._posted.values())):
            return True
        platform, _, channel = message.to.partition(":")
        unable = self.is_quiet(host) or self._mute.get(host) or time.time() - message.at > RELAY_SECONDS
        if platform != "slack" or not unable:
            return False
        post = {"channel": channel, "text": inert(message.text), "mrkdwn": False, "unfurl_links": False}
        slack.call(delivered.value(f"agents/{host}/SLACK_BOT_TOKEN"), "chat_postMessage", 15, **post)
        return True
