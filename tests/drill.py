"""Faults, on a local site whose gateway is being talked to all the while. Each touches only that site's own guests."""

import http.client
import itertools
import json
import os
import random
import signal
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from hermesctl.paths import SITES
from tests.routers import chat, post
from tests.sites import SUDO, eventually
from tests.standins.model import script

API_KEY = "0123456789abcdef0123"
EVERYWHERE = ["hermes-watchdog", "ssh"]
SERVICES = {
    "vault": ["vault", "hermes-ops"],
    "gpu": ["llm-router", "fieldkit-mcp", "model-loader"],
    "hermes": ["hermes-gateway", "hermes-broker", "hermes-shell", "hermes-proxy", "hindsight", "hindsight-db"],
}
SAID = "select content from messages where role = 'assistant'"


def as_root(*command, **options):
    return subprocess.run([*SUDO, *map(str, command)], check=True, capture_output=True, text=True, **options).stdout


def turn(site, *steps):
    """Through the gateway's API server. Returns its answer, if it gives one."""
    url = f"http://{site.state['hosts']['hermes']['address']}:8742/v1/chat/completions"
    with suppress(OSError, ValueError, LookupError, http.client.HTTPException):
        return post(url, chat(script(*steps)), API_KEY, 150)[1]["choices"][0]["message"]["content"]


def stored_answers(site):
    code = f"import json, sqlite3; print(json.dumps(sqlite3.connect('state.db').execute({SAID!r}).fetchall()))"
    return {row[0] for row in json.loads(site.on("hermes", "cd /var/lib/hermes/home; runuser -u hermes python3", code))}


class Talker:
    """A turn every so often, each in a thread of its own, since a fault may leave one hanging."""

    def __init__(self, site, pause=2.0):
        self.site, self.pause, self.acknowledged, self._over = site, pause, {}, threading.Event()

    def __enter__(self):
        threading.Thread(target=self._talk, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._over.set()

    def answered_since(self, moment):
        return any(asked > moment for asked in list(self.acknowledged.values()))

    def lost(self):
        return set(self.acknowledged) - stored_answers(self.site)

    def _talk(self):
        while not self._over.wait(self.pause):
            threading.Thread(target=self._ask, daemon=True).start()

    def _ask(self):
        asked, marker = time.monotonic(), f"turn {time.time_ns()}"
        if turn(self.site, {"say": marker, "silence": 0.3}) == marker:
            self.acknowledged[marker] = asked


class Drill:
    def __init__(self, site, settings, seed, models=()):
        self.site, self.settings, self.chance = site, settings, random.Random(seed)
        self.lot, self._changes = SITES / site.state["id"], itertools.count(50)
        services = {host: [*units, *EVERYWHERE] for host, units in SERVICES.items()}
        services["gpu"] += [f"llama-{name}" for name in models]
        self.faults = {
            **{f"kill {u} on {host}": partial(self.kill, host, u) for host, units in services.items() for u in units},
            **{f"kill the guest {host}": partial(self.kill_guest, host) for host in SERVICES},
            **{f"cut {a} from {b}": partial(self.cut, a, b) for a, b in itertools.combinations(SERVICES, 2)},
            "seal Vault": lambda: site.on("vault", "vault operator seal"),
            "fill the volume": self.fill,
            "kill up": self.kill_up,
            "cut the power": self.cut_power,
        }

    def plan(self, count):
        """Every fault, in a new order each time round."""
        rounds = (self.chance.sample(list(self.faults), len(self.faults)) for _ in itertools.count())
        return list(itertools.islice(itertools.chain.from_iterable(rounds), count))

    def suffer(self, name, talker, limit):
        """Seconds from the fault's lifting until `status` passes and a new turn has been answered."""
        self.faults[name]()
        lifted = time.monotonic()
        while not (talker.answered_since(lifted) and self.site.healthy()):
            assert time.monotonic() - lifted < limit, f"{name}:\n{self.site.attempt('status').stdout}"
            time.sleep(1)
        return time.monotonic() - lifted

    def kill(self, host, unit):
        eventually(lambda: self.site.pid(host, unit))
        whom = "main" if unit == "ssh" else "all"  # Or our own session would go with it.
        self.site.on(host, f"systemctl kill --signal=KILL --kill-whom={whom} {unit}; true")

    def kill_guest(self, *hosts):
        where = f"--lxcpath={self.lot}/guests", "--pid", "--no-humanize"
        as_root("kill", "-KILL", *(as_root("lxc-info", *where, f"--name={self.lot.name}-{h}").strip() for h in hosts))
        for host in hosts:  # A shared connection would take half a minute to notice.
            subprocess.run(["ssh", "-F", self.site.folder / ".state/ssh_config", "-Oexit", host], capture_output=True)

    def cut(self, host, other):
        peer = self.site.state["hosts"][other]["address"]
        chains = (
            f"chain {way} {{ type filter hook {way} priority -9; ip {end} {peer} drop; }}\n" for way, end in _WAYS
        )
        self.site.on(host, "nft -f -", f"table inet drill {{\n{''.join(chains)}}}\n")
        time.sleep(self.chance.uniform(4, 15))
        self.site.on(host, "nft delete table inet drill")

    def fill(self):
        assert int(self.site.on("hermes", "df --output=size -m /var/lib/hermes | tail -1")) < 1024
        self.site.on("hermes", "cat /dev/zero > /var/lib/hermes/.ballast; sync -f /var/lib/hermes; true")
        self.site.on("hermes", "cat /dev/zero >> /var/lib/hermes/.ballast; true")
        time.sleep(self.chance.uniform(4, 15))
        self.site.on("hermes", "rm /var/lib/hermes/.ballast")

    def kill_up(self):
        self.site.configure(**self.settings, hermes_agent_config={"agent": {"max_turns": next(self._changes)}})
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([*self.site.command, "up"], env=self.site.env, start_new_session=True, **quiet) as up:
            time.sleep(self.chance.uniform(1, 9))
            os.killpg(up.pid, signal.SIGKILL)
        self.site("up")

    def cut_power(self):
        """All that the machine runs of the site dies. Then it does what it would at its next start."""
        unit, crontab = f"hermes-homelab-{self.lot.name}.service", Path(f"/etc/cron.d/hermes-homelab-{self.lot.name}")
        if crontab.exists():
            as_root("kill", "-KILL", as_root("cat", self.lot / "keeper.pid"))
        else:
            as_root("systemctl", "stop", unit)
        self.kill_guest(*SERVICES)
        as_root("ip", "link", "delete", f"hermes{self.lot.name}")
        as_root("nft", "delete", "table", "inet", f"hermes{self.lot.name}")
        start = crontab.read_text().removeprefix("@reboot root ") if crontab.exists() else f"systemctl start {unit}"
        as_root("env", "-i", "PATH=/usr/bin:/bin", "sh", "-c", start, start_new_session=True, stdin=subprocess.DEVNULL)

    @contextmanager
    def small_volume(self, folder):
        """Move the agent's volume to a loop filesystem that can be filled. Afterwards the site is down, without it."""
        image, volume = folder / "volume.img", self.lot / "volumes/hermes/hermes"
        self.site("down")
        as_root("mkfs.ext4", "-q", "-m0", "-d", volume, image, "700M")
        as_root("mount", "-o", "loop", image, volume)
        try:
            self.site("up")
            yield
        finally:
            self.site("down")
            as_root("umount", volume)


_WAYS = ("input", "saddr"), ("output", "daddr")
