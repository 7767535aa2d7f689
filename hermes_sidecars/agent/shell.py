"""The one way to run a command as the agent's shell: through its own sshd, and so inside its sandbox."""

import subprocess
from typing import Any

from hermes_sidecars.errors import Problem
from hermes_sidecars.programs import attempt

USER = "hermes-shell"
_SHARED = "-oControlMaster=auto", "-oControlPersist=10m", "-oControlPath=~/.check-%r"  # A login costs 0.1 s.


def ask(command: str, stdin: str = "", timeout: float = 10) -> subprocess.CompletedProcess[str]:
    rights: dict[str, Any] = {"user": "hermes", "group": "hermes", "extra_groups": [], "cwd": "/"}
    return attempt(
        "ssh", "-oBatchMode=yes", *_SHARED, f"{USER}@127.0.0.1", command, stdin=stdin, timeout=timeout, **rights
    )


def probe() -> str:
    if (result := ask("id -un")).stdout.strip() != USER:
        raise Problem(f"commands don't run as {USER}: {(result.stderr or result.stdout).strip()[:200]}")
    return f"commands run as {USER}"
