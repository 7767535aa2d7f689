"""Start Hermes. This file runs as a script in Hermes's own environment, so it imports nothing of ours."""

import contextlib
import functools
import io
import json
import os
import re
import runpy
import sys
import tempfile
from pathlib import Path

FATAL_CONFIG = 78
WORKSPACE = "/var/lib/hermes/workspace"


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

    models_dev.fetch_models_dev = model_metadata.fetch_model_metadata = lambda *_, **__: {}
    banner.check_for_updates = lambda: None


def work_in_the_workspace() -> None:
    """The file tools act as the shell, but would take a relative path, or ~, to be in the gateway's own folder."""
    from tools import file_tools

    file_tools._configured_terminal_cwd = lambda: WORKSPACE
    file_tools._expand_tilde = lambda path: re.sub(r"\A~(?=/|\Z)", WORKSPACE, path)


def await_tools() -> None:
    """A one-shot turn doesn't wait for the MCP servers, and would run without their tools."""
    from tools.mcp_tool import discover_mcp_tools

    discover_mcp_tools()


def forget() -> None:
    """Neither recall nor retain: an answer from memory would prove nothing to the gate."""
    import plugins.memory

    os.environ["HERMES_FORGETFUL"] = "1"
    plugins.memory.load_memory_provider = lambda *_, **__: None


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

    prompt, answer = sys.stdin.read(), io.StringIO()
    await_tools()
    with tempfile.NamedTemporaryFile() as usage_file, contextlib.redirect_stdout(answer):
        run_oneshot(prompt, usage_file=usage_file.name)
        usage = json.load(usage_file)
    session = SessionDB().export_session(usage["session_id"]) if usage["session_id"] else None
    print(json.dumps({"output": answer.getvalue().strip(), "usage": usage, "session": session}), flush=True)


def main() -> None:
    refuse_broken_config()
    if sys.argv[1:] == ["--jobs"]:
        load_secrets(os.environ["HERMES_HOME"])
        runpy.run_path(str(Path(__file__).with_name("jobs.py")), run_name="__main__")
        return
    home = os.environ["HERMES_HOME"]
    from hermes_cli import main as hermes

    if os.environ["HERMES_HOME"] != home:  # That import has moved to a profile, which has no secrets of its own.
        refuse_broken_config()
        load_secrets(home)
    stay_offline()
    work_in_the_workspace()
    if sys.argv[1:2] == ["--turn"]:
        if "--forgetful" in sys.argv:
            forget()
        if "--after" in sys.argv:
            follow(sys.argv[-1])
        turn()
        hermes._cleanup_oneshot_runtime()
        hermes._exit_after_oneshot(0)
    if {"-z", "--oneshot"} & set(sys.argv):
        await_tools()
    sys.argv[0] = "hermes"
    sys.exit(hermes.main())


if __name__ == "__main__":
    main()
