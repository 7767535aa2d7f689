"""A command through Hermes's own terminal tool: in the contained shell, beside Hermes's default, a local one."""

import statistics
from collections.abc import Iterator

from benchmarks.rig import Rig, Row
from tests.upstream import our_patches

TIMER = """
import json, time
from tools.terminal_tool import terminal_tool
for _ in range(41):
    time.sleep({pause})
    started = time.perf_counter()
    assert json.loads(terminal_tool("echo ran"))["output"] == "ran"
    print("took", time.perf_counter() - started)
"""
PAUSES = {"after a model's reply": 0.05, "back to back": 0}
PYTHON = "$(grep -o '/opt/.*/python' /var/lib/hermes/release.json)"
BACKENDS = {
    "ssh": "TERMINAL_ENV=ssh TERMINAL_SSH_HOST=127.0.0.1 TERMINAL_SSH_USER=hermes-shell TERMINAL_SSH_PORT=8022",
    "local": "TERMINAL_ENV=local",
}


def command(rig: Rig) -> Iterator[Row]:
    patches = {"ssh": our_patches(), "local": ""}
    for when, pause in PAUSES.items():
        times: dict[str, list[float]] = {name: [] for name in BACKENDS}
        for name in [*BACKENDS] * 3:
            env = f"env HERMES_HOME=/var/lib/hermes/home {BACKENDS[name]} HERMES_MANAGED=bench"
            code = patches[name] + TIMER.format(pause=pause)
            lines = rig.site.on("hermes", f"cd /tmp; runuser -u hermes -- {env} {PYTHON} -I -", code).splitlines()
            times[name] += [1000 * float(line[5:]) for line in lines if line.startswith("took ")][1:]
        yield Row(f"a command, {when}: contained / not", *map(statistics.median, times.values()), "ms", 1.25)


PARTS = [command]
