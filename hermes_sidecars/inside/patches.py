"""What we change in Hermes that it has no setting for."""

import os
import re
import shlex
import shutil
import sqlite3
import sys
import threading
import time
from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

WORKSPACE = "/var/lib/hermes/workspace"


def apply() -> None:
    find_tools_quickly()
    begin_turns_quickly()
    stay_offline()
    work_in_the_workspace()
    keep_a_shell_ready()
    wait_for_room()
    wait_for_the_mcp_loop()


def swap(owner: object, name: str, new: object) -> None:
    getattr(owner, name)  # A Hermes that has lost the name must fail, not go on without our change.
    setattr(owner, name, new)


def find_tools_quickly() -> None:
    """It would parse the source of each, at every start, to see whether it has this statement."""
    from tools import registry

    swap(registry, "_module_registers_tools", lambda file: b"\nregistry.register(" in file.read_bytes())


def begin_turns_quickly() -> None:
    """For each, it would parse its configuration twice in pure Python, and ask five times what server the router is."""
    import yaml
    from agent import model_metadata

    swap(yaml, "safe_load", partial(yaml.load, Loader=yaml.CSafeLoader))
    swap(model_metadata, "detect_local_server_type", lru_cache(model_metadata.detect_local_server_type))


def stay_offline() -> None:
    """It would fetch catalogues of cloud models, and its own newest version."""
    from agent import model_metadata, models_dev
    from hermes_cli import banner

    swap(models_dev, "fetch_models_dev", lambda *_, **__: {})
    swap(model_metadata, "fetch_model_metadata", lambda *_, **__: {})
    swap(banner, "check_for_updates", lambda: None)


def work_in_the_workspace() -> None:
    """The file tools act as the shell, but would take a relative path, or ~, to be in the gateway's own folder."""
    from tools import file_tools

    swap(file_tools, "_configured_terminal_cwd", lambda: WORKSPACE)
    swap(file_tools, "_expand_tilde", lambda path: re.sub(r"\A~(?=/|\Z)", WORKSPACE, path))


def keep_a_shell_ready() -> None:
    from tools.environments.ssh import SSHEnvironment

    from hermes_sidecars.inside import standby

    def run_bash(shell: Any, script: str, *, login: bool = False, stdin_data: str | None = None, **_: Any) -> Any:
        line = f"bash -lc {shlex.quote(script)}" if login else script
        return standby.run_bash(shell._build_ssh_command(), line, stdin_data)

    swap(SSHEnvironment, "_run_bash", run_bash)


def wait_for_room() -> None:
    """On a full disk Hermes would answer, log a warning, and forget the turn. So the turn waits instead."""
    from hermes_state import SessionDB

    def patient(method: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            while True:
                try:
                    return method(*arguments, **options)
                except sqlite3.OperationalError as error:
                    if "is full" not in str(error) and shutil.disk_usage(os.environ["HERMES_HOME"]).free > 1 << 20:
                        raise
                    print("error: the disk is full. Waiting for room.", file=sys.stderr, flush=True)
                    time.sleep(3)

        return call

    for name in "__init__", "_execute_write":
        swap(SessionDB, name, patient(getattr(SessionDB, name)))


def wait_for_the_mcp_loop() -> None:
    """It uses the loop as soon as its thread exists. On a busy host that fails, and the gateway would have no tools.

    The thread is known by its name, since importing its module would slow every other command by half a second.
    """
    start = threading.Thread.start

    def start_and_wait(thread: threading.Thread) -> None:
        start(thread)
        while thread.name == "mcp-event-loop" and not sys.modules["tools.mcp_tool"]._mcp_loop.is_running():
            time.sleep(0.001)

    swap(threading.Thread, "start", start_and_wait)


def await_tools() -> None:
    """A one-shot turn doesn't wait for the MCP servers, and would run without their tools."""
    from tools.mcp_tool import discover_mcp_tools

    discover_mcp_tools()
