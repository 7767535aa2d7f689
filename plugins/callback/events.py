"""One line of JSON for each thing that hermesctl shows."""

import json
import os
import signal
from typing import Any

from ansible.plugins.callback import CallbackBase

DOCUMENTATION = """
name: events
type: stdout
short_description: JSON lines for hermesctl
description: Reports plays, tasks, changes and failures.
"""


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "events"

    def _emit(self, kind: str, **fields: Any) -> None:
        try:
            print(json.dumps({"kind": kind, **fields}), flush=True)
        except BrokenPipeError:  # hermesctl is dead and its lock is free. Don't race the next run.
            os.kill(os.getpid(), signal.SIGTERM)

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._emit("play", name=play.name)

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        self._emit("task", name=task.name)

    def v2_runner_on_ok(self, result: Any) -> None:
        if result.is_changed():
            diff = self._get_diff(result.result.get("diff") or [])
            details = result.result.get("changes", [])
            self._emit("changed", host=result.host.name, name=result.task.name, details=details, diff=diff)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        message = result.result.get("stderr") or result.result.get("msg") or "it failed"
        if "module_stderr" in result.result:  # It died before it could answer.
            message += f"\nIt exited with {result.result.get('rc')}. {result.result['module_stderr'][-1000:]}".rstrip()
        self._emit("failed", host=result.host.name, name=result.task.name, message=message.removeprefix("error: "))

    v2_runner_on_unreachable = v2_runner_on_failed
