"""Run each check at its own pace, cure what stays wrong, and report."""

import fcntl
import os
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import read_json
from hermes_sidecars.health import checks
from hermes_sidecars.health.checks import Check, Result
from hermes_sidecars.operations import home
from hermes_sidecars.ops import link
from hermes_sidecars.vault import delivered
from hermes_sidecars.watch import CHANGING, CONFIG, REPORT_SECONDS, cures
from hermes_sidecars.watch.alerts import Alerts, Message

HOLD = Path("/run/hermes-homelab-hold")
"""Until the time of this file, nothing is cured or told."""
BEAT = Path("/run/hermes-watchdog/beat")
ALERTS = Path("/var/lib/hermes-homelab/deputy.json")
LIVE_SECONDS, LIVE_RETRY_SECONDS = 1800, 20
FIRST_PAUSE, LONGEST_PAUSE = 15, 6 * 3600


def hold(minutes: float) -> None:
    HOLD.touch()
    os.utime(HOLD, (0, time.time() + minutes * 60))


def is_held() -> bool:
    return HOLD.exists() and HOLD.stat().st_mtime > time.time()


def probe() -> str:
    if not BEAT.exists() or time.time() - BEAT.stat().st_mtime > 30:
        raise Problem("it isn't making its rounds. Run: hermesctl up")
    return "on hold, so it cures and tells nothing" if is_held() else "making its rounds"


@dataclass
class Patient:
    """One check. It has a thread of its own, since a completion may take half an hour."""

    check: Check
    result: Result | None = None
    thread: threading.Thread | None = None
    next_run: float = 0
    since: float | None = None
    attempts: int = 0
    next_cure: float = 0
    cures: int = 0

    def examine(self) -> None:
        self.result = checks.result_of(self.check, live=self._is_live_due())
        now = time.monotonic()
        self.next_run = now + (self.check.every if self.result.ok else max(self.check.every / 10, 2))
        if self.result.ok or self.result.blameless:
            self.since = None
        else:
            self.since = self.since or now
            self.treat(now - self.since, now)
        if self.result.ok and now > self.next_cure:  # A cure that lasts only a moment earns no fresh start.
            self.attempts = 0

    def treat(self, lasted: float, now: float) -> None:
        if now < self.next_cure or is_held():
            return
        with CHANGING.open("a") as lock, suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
            try:
                done = cures.CURES[self.check.cure](cures.Case(self.check, lasted, self.attempts))
            except Problem as problem:
                done = f"its cure failed too: {problem}"
            if done:
                print(delivered.mask(f"{self.check.name} fails, so {done}"), flush=True)
                self.next_cure = now + min(FIRST_PAUSE * 2**self.attempts, LONGEST_PAUSE)
                self.attempts, self.cures = self.attempts + 1, self.cures + 1

    def _is_live_due(self) -> bool:
        if not self.check.live:
            return False
        saved = read_json(self.check.last)
        pause = LIVE_SECONDS if saved and saved["ok"] else LIVE_RETRY_SECONDS
        return (not saved or time.time() - self.check.last.stat().st_mtime > pause) and not cures.is_generating()


class Watchdog:
    def __init__(self) -> None:
        self.config = read_json(CONFIG)
        self.patients: dict[str, Patient] = {}
        self.failing: set[str] = set()
        self.posted: list[str] = []
        self.mute_until = 0.0
        self.to_post: dict[str, str] = {}
        self.alerts = Alerts(ALERTS, self.config["site"], self.config["patience"])

    def run(self) -> None:
        loops = [_repeat(self.report, REPORT_SECONDS), _repeat(self.tell, 1)]
        while all(loop.is_alive() for loop in loops):
            self.make_round()
            BEAT.touch()
            time.sleep(1)
        raise Problem("one of the watchdog's loops has died")

    def make_round(self) -> None:
        self.patients = {check.name: self._patient(check) for check in checks.declared()}
        failing = {name for name, patient in self.patients.items() if patient.result and not patient.result.ok}
        news, has_room_again, self.failing = failing - self.failing, "disk" in self.failing - failing, failing
        for patient in self.patients.values():
            if has_room_again:  # What failed for the lack of it needn't wait out its back-off.
                patient.attempts, patient.next_cure, patient.next_run = 0, 0, 0
            if news and patient.check.every <= 60:  # One failure brings others, which belong in the same alert.
                patient.next_run = 0
            if time.monotonic() >= patient.next_run and not (patient.thread and patient.thread.is_alive()):
                patient.next_run = time.monotonic() + patient.check.every
                patient.thread = threading.Thread(target=patient.examine, daemon=True)
                patient.thread.start()

    def report(self) -> None:
        rows = {
            name: {"ok": result.ok, "detail": "" if result.ok else delivered.mask(result.detail)[:500]}
            | {"cures": patient.cures}
            for name, patient in self.patients.items()
            if (result := patient.result)
        }
        with suppress(Problem):  # The check `ops` tells of that.
            chat = {"home": home.channel(), "posted": self.posted, "mute": time.monotonic() < self.mute_until}
            self.to_post = link.ask("report", checks=rows, held=is_held(), **chat)

    def tell(self) -> None:
        """Post what the ops host asks us to. If it is that host which has gone, someone else must say so."""
        if self.config["deputy"] and (ops := self.patients.get("ops")) and (result := ops.result):
            failing = {} if result.ok or is_held() else {"the ops host": result.detail}
            self.alerts.observe(failing, filter(None, [home.channel()]))
            self.alerts.deliver(_post)
        try:
            for number, text in self.to_post.items() if time.monotonic() > self.mute_until else ():
                if number not in self.posted:
                    home.post(text)
                    self.posted = [*self.posted[-100:], number]
        except Problem as problem:
            print(f"error: an alert must wait: {delivered.mask(str(problem))}", flush=True)
            self.mute_until = time.monotonic() + 30

    def _patient(self, check: Check) -> Patient:
        known = self.patients.get(check.name)
        return known if known and known.check == check else Patient(check)


def _post(message: Message) -> bool:
    home.post(message.text)
    return True


def _repeat(work: Callable[[], None], seconds: float) -> threading.Thread:
    def loop() -> None:
        while True:
            time.sleep(seconds)
            work()

    (thread := threading.Thread(target=loop, daemon=True)).start()
    return thread
