"""A plugin of Hermes's: hand an admin's commands to the root helper, and say whether Slack's socket is open."""

import asyncio
import json
import os
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

HELPER = "/run/hermes-operate.sock"
SOCKET_SEEN = Path("/run/hermes-gateway/slack-connected")
OURS = {"brain": "Show or switch the model", "jobs": "List the scheduled jobs", "errors": "Show recent errors"}
TAKEN_OVER = "status", "restart"
_running: set[asyncio.Task[None]] = set()


def register(context: Any) -> None:
    for name, description in OURS.items():  # Only so that `/hermes NAME` is read as a command.
        context.register_command(name, lambda _: "Use hermesctl here.", description)
    context.register_hook("pre_gateway_dispatch", intercept)
    if os.environ.get("SLACK_BOT_TOKEN"):
        threading.Thread(target=watch_socket, daemon=True).start()


def intercept(event: Any, gateway: Any, **_: Any) -> dict[str, str] | None:
    """A command's own handler isn't told who asked. This hook is, but runs before Hermes's allowlist."""
    if event.get_command() not in (*OURS, *TAKEN_OVER) or not gateway._is_user_authorized(event.source):
        return None
    _running.add(task := asyncio.create_task(operate(event, gateway._adapter_for_source(event.source))))
    task.add_done_callback(_running.discard)
    return {"action": "skip", "reason": "an operation"}


async def operate(event: Any, adapter: Any) -> None:
    source = event.source
    request = {"platform": source.platform.value, "user": source.user_id, "verb": event.get_command()}
    try:
        reader, writer = await asyncio.open_unix_connection(HELPER)
        writer.write(json.dumps({**request, "words": event.get_command_args()[:200]}).encode() + b"\n")
        reply = (await reader.read()).decode().strip()
        writer.close()
    except OSError:
        reply = ""
    thread = {"thread_id": source.thread_id} if source.thread_id else None
    await adapter.send(source.chat_id, reply or "The helper gave no answer. Try: hermesctl status", metadata=thread)


def watch_socket() -> None:
    while True:
        time.sleep(1)
        with suppress(LookupError, AttributeError, OSError, RuntimeError):  # Until a gateway has the adapter.
            gateway = sys.modules["gateway.run"]._gateway_runner_ref()
            slack = {platform.value: adapter for platform, adapter in gateway.adapters.items()}["slack"]
            if asyncio.run_coroutine_threadsafe(slack._socket_transport_connected(), gateway._gateway_loop).result(30):
                SOCKET_SEEN.touch()
            else:
                SOCKET_SEEN.unlink(missing_ok=True)
