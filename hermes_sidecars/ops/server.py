"""The ops host's service. A host may report, add backups of its own parts, and read those back. None may delete."""

import shutil
import socketserver
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from hermes_sidecars.backups.shelf import Shelf
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import read_json
from hermes_sidecars.ops import CONFIG, link, metrics, token_path
from hermes_sidecars.ops.board import Board
from hermes_sidecars.programs import run
from hermes_sidecars.vault import delivered

STATE = Path("/var/lib/hermes-homelab/ops")


class Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128

    def __init__(self, config: dict[str, Any], state: Path = STATE) -> None:
        self.parts, self.shelf = config["parts"], Shelf(config)
        self.board = Board(state, config["site"], list(self.parts), config["patience"])
        super().__init__((config["address"], config["port"]), socketserver.BaseRequestHandler)

    def finish_request(self, request: Any, client_address: Any) -> None:
        with suppress(OSError):  # A stranger, or a host that has gone.
            host, line = link.accept(request, self._key_of)
            with line.connection:
                try:
                    asked = line.receive()
                    line.connection.settimeout(link.LONG)
                    line.send(self._answer(host, line, asked["verb"], asked["arguments"]))
                except (Problem, OSError, LookupError, TypeError, ValueError) as problem:
                    line.send(error=str(problem))

    def _key_of(self, host: str) -> str:
        return delivered.values().get(token_path(host), "") if host in self.parts else ""

    def _answer(self, host: str, line: link.Link, verb: str, arguments: dict[str, Any]) -> object:
        if verb == "hello":
            return None
        if verb == "report":
            return self.board.report(host, **arguments)
        if verb == "back-up-yours":
            return run("/usr/local/bin/hermes-host", "backup") and None
        if (part := arguments.pop("part")) not in self.parts[host]:
            raise Problem(f"{part} is not {host}'s")
        match verb:
            case "due":
                return self.shelf.is_due(part)
            case "save":
                return self.shelf.save(part, iter(line.read, b""), ready=line.send, **arguments)
            case "fetch":
                snapshot = self.shelf.find(part, arguments["snapshot"])
                line.send()
                try:
                    with self.shelf.repository.dump(snapshot) as content:
                        shutil.copyfileobj(content, line, link.FRAME_BYTES)
                finally:
                    line.end()
                return None
            case "approve":
                self.shelf.approve(part, arguments["snapshot"])
            case "fail":
                self.shelf.note(part, error=str(arguments["error"])[:500], damaged=bool(arguments["damaged"]))
        return None


def serve() -> None:
    server = Server(config := read_json(CONFIG))
    scraped = metrics.server((config["address"], config["metrics_port"]), metrics.Site(server.board, server.shelf))
    for listener in server, scraped:
        threading.Thread(target=listener.serve_forever, daemon=True).start()
    while True:
        server.board.tick()
        time.sleep(1)
