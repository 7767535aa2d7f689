"""The agent's next command has an ssh session waiting for it, and one that is stopped dies with all that it started.

Hermes would open a session for each command, which takes longer than most do. At a timeout it would end only the
ssh client, and the command would run on.
"""

import secrets
import select
import subprocess
import threading
from contextlib import suppress
from typing import Any

FIRST_WAIT = 0.05
_waiting: list["Session"] = []


class Session(subprocess.Popen[bytes]):
    """A shell that reads its script, up to a NUL, and leaves the rest of its input to that."""

    def __init__(self, ssh: list[str]) -> None:
        self._ssh, self._mark, self._fresh = ssh, secrets.token_hex(8), False
        # With a mark in its command line, by which `kill` finds it. ssh keeps no order between two streams.
        line = f'exec 2>&1; IFS= read -r -d "" __script && eval "unset __script; $__script"; exit # {self._mark}'
        super().__init__([*ssh, line], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)

    def give(self, data: bytes) -> None:
        def write() -> None:
            assert self.stdin
            with suppress(OSError), self.stdin:
                self.stdin.write(data)

        self._fresh = True
        write() if len(data) <= select.PIPE_BUF else threading.Thread(target=write, daemon=True).start()

    def poll(self) -> int | None:
        """Hermes sleeps between looks, so the first waits for a command that is quick."""
        if self._fresh and self.stdout:
            self._fresh, hang_up = False, select.poll()
            hang_up.register(self.stdout, 0)
            with suppress(subprocess.TimeoutExpired):
                self.wait(FIRST_WAIT if hang_up.poll(1000 * FIRST_WAIT) else 0)
        return super().poll()

    def kill(self) -> None:
        """sshd makes each shell the leader of a session of processes."""
        line = f"pkill -KILL --session $(pgrep --oldest --full '[#] {self._mark}')"
        with suppress(subprocess.TimeoutExpired):
            subprocess.run([*self._ssh, line], input=b"", capture_output=True, timeout=10)
        super().kill()


def run_bash(ssh: list[str], script: str, stdin: str | None) -> Any:
    try:
        session = _waiting.pop()
    except IndexError:
        session = Session(ssh)
    if session.poll() is not None:  # Its connection has gone.
        session = Session(ssh)
    session.give(f"{script}\0{stdin or ''}".encode())
    if not _waiting:
        _waiting.append(Session(ssh))
    return session
