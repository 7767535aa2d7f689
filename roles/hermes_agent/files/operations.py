"""A plugin of Hermes's: hand an admin's commands to the root helper, and say how the gateway is doing."""

import asyncio
import json
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

HELPER = "/run/hermes-operate.sock"
SOCKET_SEEN, BUSY = Path("/run/hermes-gateway/slack-connected"), Path("/run/hermes-gateway/busy")
OURS = {"brain": "Show or switch the model", "jobs": "List the scheduled jobs", "errors": "Show recent errors"}
OURS |= {"backup": "Back up now"}
TAKEN_OVER = "status", "restart"
_running: set[asyncio.Task[None]] = set()


def register(context: Any) -> None:
    if not {"gateway", "--contract"} & set(sys.argv):  # Registering a command loads the whole terminal UI.
        return
    for name, description in OURS.items():  # Only so that `/hermes NAME` is read as a command.
        context.register_command(name, lambda _: "Use hermesctl here.", description)
    context.register_hook("pre_gateway_dispatch", intercept)
    threading.Thread(target=watch, daemon=True).start()


def intercept(event: Any, gateway: Any, **_: Any) -> dict[str, str] | None:
    """A command's own handler isn't told who asked. This hook is, but runs before Hermes's allowlist."""
    adapter, listed = gateway._adapter_for_source(event.source), gateway._is_user_authorized(event.source)
    if listed and event.get_command() not in (*OURS, *TAKEN_OVER):
        return None
    # While a slash command awaits its private reply, Hermes sends its asker the channel's next answer, whoever's it is.
    is_slash = isinstance(event.raw_message, dict) and "response_url" in event.raw_message
    private = adapter._pop_slash_context(event.source.chat_id) if is_slash else None
    if not listed:
        return None
    _running.add(task := asyncio.create_task(operate(event, adapter, private)))
    task.add_done_callback(_running.discard)
    return {"action": "skip", "reason": "an operation"}


async def operate(event: Any, adapter: Any, private: Any) -> None:
    source = event.source
    request = {"platform": source.platform.value, "user": source.user_id, "verb": event.get_command()}
    try:
        reader, writer = await asyncio.open_unix_connection(HELPER)
        writer.write(json.dumps({**request, "words": event.get_command_args()[:200]}).encode() + b"\n")
        reply = (await reader.read()).decode().strip()
        writer.close()
    except OSError:
        reply = ""
    reply, thread = reply or "The helper gave no answer. Try: hermesctl status", {"thread_id": source.thread_id}
    await (
        adapter._send_slash_ephemeral(private, reply)
        if private
        else adapter.send(source.chat_id, reply, metadata=thread)
    )


def watch() -> None:
    """Hermes's own record misses cron's turns and the API server's, and stays `connected` after a drop."""
    while True:
        time.sleep(0.5)
        with suppress(LookupError, AttributeError, OSError, RuntimeError):  # Until there is a gateway, with Slack.
            gateway = sys.modules["gateway.run"]._gateway_runner_ref()
            BUSY.touch() if gateway._active_work_count() else BUSY.unlink(missing_ok=True)
            slack = {platform.value: adapter for platform, adapter in gateway.adapters.items()}["slack"]
            if asyncio.run_coroutine_threadsafe(slack._socket_transport_connected(), gateway._gateway_loop).result(30):
                SOCKET_SEEN.touch()
            else:
                SOCKET_SEEN.unlink(missing_ok=True)
