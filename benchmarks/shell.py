"""A command through Hermes's own terminal tool: in the contained shell, beside Hermes's default, a local one."""

import statistics
from collections.abc import Iterator

from benchmarks.rig import Rig, Row

TIMER = """
import json, time
from tools.terminal_tool import terminal_tool
for _ in range(41):
    started = time.perf_counter()
    assert json.loads(terminal_tool("echo ran"))["output"] == "ran"
    print("took", time.perf_counter() - started)
"""
PYTHON = "$(grep -o '/opt/.*/python' /var/lib/hermes/release.json)"
BACKENDS = {
    "ssh": "TERMINAL_ENV=ssh TERMINAL_SSH_HOST=127.0.0.1 TERMINAL_SSH_USER=hermes-shell TERMINAL_SSH_PORT=8022",
    "local": "TERMINAL_ENV=local",
}


def command(rig: Rig) -> Iterator[Row]:
    times: dict[str, list[float]] = {name: [] for name in BACKENDS}
    for name in [*BACKENDS] * 3:
        line = (
            f"cd /tmp; runuser -u hermes -- env HERMES_HOME=/var/lib/hermes/home {BACKENDS[name]} HERMES_MANAGED=bench"
        )
        lines = rig.site.on("hermes", f"{line} {PYTHON} -I -", TIMER).splitlines()
        times[name] += [1000 * float(line[5:]) for line in lines if line.startswith("took ")][1:]
    yield Row("a shell command: contained / uncontained", *map(statistics.median, times.values()), "ms", 1.25)


PARTS = [command]
