"""Start and stop a host's model units for the router, which may be on another host and is not root.

GET  /models/NAME          whether it runs, its timeout, and the memory that is free
POST /models/NAME/load     start it
POST /models/NAME/unload   stop it
"""

import json
import re
import socket
import time
from contextlib import suppress
from http.server import ThreadingHTTPServer
from pathlib import Path

from fieldkit_mcp import hardware
from hermes_sidecars import http, systemd
from hermes_sidecars.errors import Problem
from hermes_sidecars.guarded import Guarded
from hermes_sidecars.programs import attempt, run

KEY = Path("/var/lib/hermes-homelab/tokens/models.key")
_ROUTE = re.compile(r"/models/([A-Za-z0-9][\w.-]*)(?:/(load|unload))?", re.ASCII)


def state(unit: str) -> dict[str, object]:
    found = systemd.show(unit)
    running = found.active in ("active", "activating", "deactivating")
    timeout = None
    with suppress(OSError, ValueError):
        arguments = Path(f"/proc/{found.pid}/cmdline").read_text().split("\0")
        timeout = int(arguments[arguments.index("--timeout") + 1])
    log = attempt("journalctl", "-qo", "cat", "-n6", "-u", unit).stdout if found.active == "failed" else found.active
    return {"running": running, "timeout": timeout, "log": log, "free_memory": hardware.detect().free_memory}


def drain(url: str) -> None:
    """Before a model's unit stops: llama.cpp would cut what it is generating."""
    with suppress(Problem):
        key = KEY.read_text().strip()
        while any(slot["is_processing"] for slot in http.request(f"{url}/slots", key, timeout=3600)):
            time.sleep(2)  # It notices that a client has left only after a second in which it answers no one.


class Handler(Guarded):
    def token(self) -> str:
        return KEY.read_text().strip()

    def answer(self) -> tuple[int, str, bytes]:
        status, body = self._act()
        return status, "application/json", json.dumps(body).encode()

    def _act(self) -> tuple[int, object]:
        route = _ROUTE.fullmatch(self.path)
        unit = f"llama-{route[1]}.service" if route else ""
        if not route or not Path("/etc/systemd/system", unit).is_file() or bool(route[2]) != (self.command == "POST"):
            return 404, "this host has no such model"
        try:
            if route[2]:
                attempt("systemctl", "reset-failed", unit)
                run("systemctl", "start" if route[2] == "load" else "stop", unit)
            return 200, state(unit)
        except Problem as problem:
            return 500, str(problem)


def serve() -> None:
    """On the socket that systemd passes."""
    server = ThreadingHTTPServer(("", 0), Handler, bind_and_activate=False)
    server.socket = socket.socket(fileno=3)
    server.serve_forever()
