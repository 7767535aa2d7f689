"""`./run test [STAGE…]`. A phase's stages run side by side, the longest first, each with its own guests."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from hermesctl.paths import USER_CACHE

PYTEST = "pytest -q --durations=10 --tb=short -p no:cacheprovider"
SCENARIO = " ".join(map(str, Path().glob("molecule/default/*.yml")))
PHASES = [
    {
        "lint": [
            "ruff check --quiet",
            "ruff format --check --quiet",
            f"mypy --cache-dir={shlex.quote(str(USER_CACHE / 'mypy'))}",
            # It reaches the other roles from the plays. Left to find them, it starts Ansible once for each.
            f"ansible-lint --offline -q site.yml roles/proxmox {SCENARIO}",
            "lint-imports --no-cache --no-logo",
        ],
        "unit": [f"{PYTEST} -n4 --dist=worksteal tests/unit"],
    },
    {
        "molecule": ["molecule test"],
        **{name: [f"{PYTEST} tests/{name}"] for name in ("providers", "day_two", "scripted", "life")},
    },
]


def passes(stage, commands):
    """Its output is shown at its end, in one piece."""
    started = time.monotonic()
    with tempfile.TemporaryFile("w+") as log:
        options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        passed = all(not subprocess.call(shlex.split(command), **options) for command in commands)
        log.seek(0)
        print(
            f"\n{log.read()}{stage} {'passed' if passed else 'FAILED'} in {time.monotonic() - started:.0f} s",
            flush=True,
        )
    return passed


def main():
    stages, started = [stage for phase in PHASES for stage in phase], time.monotonic()
    for unknown in set(sys.argv[1:]) - set(stages):
        sys.exit(f"error: there is no stage {unknown!r}. There are: {', '.join(stages)}")
    for phase in PHASES:
        if chosen := {stage: commands for stage, commands in phase.items() if stage in (sys.argv[1:] or stages)}:
            print(f"\nRunning {', '.join(chosen)} …", flush=True)
            with ThreadPoolExecutor(os.cpu_count() + 2) as pool:
                results = dict(zip(chosen, pool.map(passes, chosen, chosen.values()), strict=True))
            if failed := [stage for stage, passed in results.items() if not passed]:
                sys.exit(f"\nFailed: {', '.join(failed)}")
    print(f"\nAll passed in {(time.monotonic() - started) / 60:.1f} min.")


main()
