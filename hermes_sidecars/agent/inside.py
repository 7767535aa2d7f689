"""Start Hermes. This file runs as a script in Hermes's own environment, so it imports nothing of ours."""

import argparse
import contextlib
import functools
import io
import json
import os
import re
import runpy
import shutil
import sqlite3
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

FATAL_CONFIG = 78
WORKSPACE = "/var/lib/hermes/workspace"
SCRIPTS = "--jobs", "--sessions", "--adoption"
"""Each runs the file of its name, beside this one."""


def swap(owner: object, name: str, new: object) -> None:
    getattr(owner, name)  # A Hermes that has lost the name must fail, not go on without our change.
    setattr(owner, name, new)


def run_script(option: str) -> None:
    runpy.run_path(str(Path(__file__).with_name(f"{option[2:]}.py")), run_name="__main__")


def refuse_broken_config() -> None:
    """Left alone, Hermes would start on its defaults, with its shell as the gateway's user."""
    import yaml

    file = Path(os.environ["HERMES_HOME"], "config.yaml")
    try:
        if yaml.load(file.read_bytes(), yaml.CSafeLoader)["terminal"]["backend"] != "ssh":
            raise ValueError("terminal.backend isn't ssh")
    except (OSError, yaml.YAMLError, LookupError, TypeError, ValueError) as error:
        print(f"error: {file} is unusable ({type(error).__name__}). Run: hermesctl up", file=sys.stderr)
        sys.exit(FATAL_CONFIG)


def load_secrets(home: str) -> None:
    from hermes_cli.env_loader import load_hermes_dotenv

    load_hermes_dotenv(hermes_home=home)


def stay_offline() -> None:
    """Hermes has no setting for these fetches: catalogues of cloud models, and its own newest version."""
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


def await_tools() -> None:
    """A one-shot turn doesn't wait for the MCP servers, and would run without their tools."""
    from tools.mcp_tool import discover_mcp_tools

    discover_mcp_tools()


def forget() -> None:
    """Neither recall nor retain: an answer from memory would prove nothing to the gate."""
    import plugins.memory

    os.environ["HERMES_FORGETFUL"] = "1"
    swap(plugins.memory, "load_memory_provider", lambda *_, **__: None)


def follow(session: str) -> None:
    """A one-shot turn has no option to go on from another."""
    from hermes_state import SessionDB
    from run_agent import AIAgent

    history = SessionDB().get_messages_as_conversation(session)
    AIAgent.run_conversation = functools.partialmethod(AIAgent.run_conversation, conversation_history=history)


def turn() -> None:
    """One turn, as JSON. The prompt comes on standard input, since arguments show in `ps`."""
    from hermes_cli.oneshot import run_oneshot
    from hermes_state import SessionDB

    parser = argparse.ArgumentParser()
    parser.add_argument("--forgetful", action="store_true")
    parser.add_argument("--after", metavar="SESSION")
    if (options := parser.parse_args(sys.argv[2:])).forgetful:
        forget()
    if options.after:
        follow(options.after)
    prompt, answer = sys.stdin.read(), io.StringIO()
    await_tools()
    with tempfile.NamedTemporaryFile() as usage_file, contextlib.redirect_stdout(answer):
        run_oneshot(prompt, usage_file=usage_file.name)
        usage = json.load(usage_file)
    session = SessionDB().export_session(usage["session_id"]) if usage["session_id"] else None
    print(json.dumps({"output": answer.getvalue().strip(), "usage": usage, "session": session}), flush=True)


def main() -> None:
    refuse_broken_config()
    home, first = os.environ["HERMES_HOME"], "".join(sys.argv[1:2])
    if first in SCRIPTS:
        load_secrets(home)
        return run_script(first)
    from hermes_cli import main as hermes

    if os.environ["HERMES_HOME"] != home:  # That import has moved to a profile, which has no secrets of its own.
        refuse_broken_config()
        load_secrets(home)
    stay_offline()
    work_in_the_workspace()
    wait_for_room()
    if first == "--contract":
        run_script(first)
    if first == "--turn":
        turn()
        hermes._cleanup_oneshot_runtime()
        hermes._exit_after_oneshot(0)
    if {"-z", "--oneshot"} & set(sys.argv):
        await_tools()
    sys.argv[0] = "hermes"
    sys.exit(hermes.main())


if __name__ == "__main__":
    main()
