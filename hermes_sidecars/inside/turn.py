"""`hermes --turn`: one turn, as JSON. The prompt comes on standard input, since arguments show in `ps`."""

import argparse
import contextlib
import functools
import io
import json
import os
import sys
import tempfile

from hermes_cli import main as hermes
from hermes_cli.oneshot import run_oneshot
from hermes_state import SessionDB

from hermes_sidecars.inside import patches


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("--forgetful", action="store_true")
    parser.add_argument("--after", metavar="SESSION")
    if (options := parser.parse_args(sys.argv[2:])).forgetful:
        _forget()
    if options.after:
        _follow(options.after)
    prompt, answer = sys.stdin.read(), io.StringIO()
    patches.await_tools()
    with tempfile.NamedTemporaryFile() as usage_file, contextlib.redirect_stdout(answer):
        run_oneshot(prompt, usage_file=usage_file.name)
        usage = json.load(usage_file)
    session = SessionDB().export_session(usage["session_id"]) if usage["session_id"] else None
    print(json.dumps({"output": answer.getvalue().strip(), "usage": usage, "session": session}), flush=True)
    hermes._cleanup_oneshot_runtime()
    hermes._exit_after_oneshot(0)


def _forget() -> None:
    """Neither recall nor retain: an answer from memory would prove nothing to the gate."""
    import plugins.memory

    os.environ["HERMES_FORGETFUL"] = "1"
    patches.swap(plugins.memory, "load_memory_provider", lambda *_, **__: None)


def _follow(session: str) -> None:
    """A one-shot turn has no option to go on from another."""
    from run_agent import AIAgent

    history = SessionDB().get_messages_as_conversation(session)
    AIAgent.run_conversation = functools.partialmethod(AIAgent.run_conversation, conversation_history=history)
