"""`./run test [STAGE…]`: the static checks, the tests that need no guest, Molecule, then the other providers."""

import subprocess
import sys
import time

STAGES = {
    "lint": [
        "ruff check --quiet",
        "ruff format --check --quiet",
        "mypy",
        "ansible-lint --offline -q",
        "lint-imports --no-cache",
    ],
    "unit": ["pytest -q -n4 --ignore=tests/providers"],
    "molecule": ["molecule test"],
    "providers": ["pytest -q --durations=10 tests/providers"],
}

for stage in sys.argv[1:] or STAGES:
    if stage not in STAGES:
        sys.exit(f"error: there is no stage {stage!r}. There are: {', '.join(STAGES)}")
    for command in STAGES[stage]:
        print(f"\n$ {command}", flush=True)
        started = time.monotonic()
        if subprocess.call(command.split(), stdin=subprocess.DEVNULL, stderr=subprocess.STDOUT):
            sys.exit(f"`{command}` failed")
        print(f"({time.monotonic() - started:.0f} s)", flush=True)
