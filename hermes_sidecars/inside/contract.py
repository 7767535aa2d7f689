"""What we count on in Hermes. `hermes --contract` runs this in a new one's environment, in a home of no value."""

import importlib
import json
import os
import re
import sqlite3
import sys
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any

PRIVATE_NAMES = [  # That our plugins use. Those that patches.py replaces have been looked for already.
    "tools.credential_files:register_credential_file",
    "tools.environments.file_sync:FileSyncManager._is_upload_only_host_path",
    "gateway.run:GatewayRunner._adapter_for_source",
    "gateway.run:GatewayRunner._is_user_authorized",
    "gateway.run:GatewayRunner._active_work_count",
    "gateway.run:_gateway_runner_ref",
    "gateway.shutdown_watchdog:write_loop_heartbeat",
    "hermes_cli.oneshot:run_oneshot",
    "plugins.memory.hindsight:HindsightMemoryProvider.sync_turn",
    "plugins.memory.hindsight:HindsightMemoryProvider._build_turn_messages",
    "plugins.memory.hindsight:HindsightMemoryProvider._build_metadata",
    "cron.jobs:record_ticker_heartbeat",
    "cron.jobs:use_cron_store",
]
HOME = Path(os.environ["HERMES_HOME"])


def it_has_the_names_that_we_use() -> bool:
    for module, _, path in (name.partition(":") for name in PRIVATE_NAMES):
        reduce(getattr, path.split("."), importlib.import_module(module))
    return True


def it_is_no_older_than_the_sessions() -> bool:
    import hermes_state

    if not (file := Path("/var/lib/hermes/home/state.db")).exists():
        return True
    (version,) = sqlite3.connect(file).execute("SELECT max(version) FROM schema_version").fetchone()
    return bool(version <= hermes_state.SCHEMA_VERSION)


def it_reads_the_variables_that_we_set() -> bool:
    import hermes_state

    root, unread = (
        Path(hermes_state.__file__).parent,
        {n for n in os.environ if re.match("HERMES_(STREAM|MEDIA|CRON)", n)},
    )
    for file in (file for folder in ("agent", "gateway", "cron") for file in (root / folder).rglob("*.py")):
        text = file.read_text()
        unread = {name for name in unread if name not in text}
    if unread:
        raise LookupError(", ".join(sorted(unread)))
    return True


def it_loads_our_plugins() -> bool:
    from hermes_cli.plugins import discover_plugins, get_plugin_manager

    discover_plugins()
    loaded = {plugin["name"] for plugin in get_plugin_manager().list_plugins() if plugin["enabled"]}
    return {"guard", "operations"} <= loaded


def its_commands_run_as_the_shells_user() -> bool:
    return bool(_tool("terminal", command="id -un")["output"] == "hermes-shell")


def its_file_tools_do_too() -> bool:
    (secret := HOME / "secret.txt").write_text("swordfish")
    return "swordfish" not in str(_tool("read_file", path=str(secret))) and "root" in str(
        _tool("read_file", path="/etc/group")
    )


def it_lets_our_guard_refuse_a_call() -> bool:
    return "guardrail" in str(_tool("cronjob", action="list", script="x"))


def it_gets_the_brokers_tools() -> bool:
    from tools.mcp_tool import discover_mcp_tools

    return "mcp__broker__wiki_log" in discover_mcp_tools()


def it_keeps_a_job_as_we_declare_it() -> bool:
    from cron import jobs

    jobs.create_job(name="a", schedule="every 5m", prompt="b", model=None, origin={"declared": "a"})
    (job,) = json.loads((HOME / "cron/jobs.json").read_bytes())["jobs"]
    return bool((job["origin"], job["schedule"]["display"], job["model"]) == ({"declared": "a"}, "every 5m", None))


def _tool(name: str, **arguments: str) -> Any:
    from model_tools import handle_function_call

    return json.loads(handle_function_call(name, arguments, "contract"))


def main() -> None:
    from hermes_cli.config import apply_terminal_config_to_env

    apply_terminal_config_to_env()
    probes: list[Callable[[], bool]] = [value for name, value in globals().items() if name.startswith(("it_", "its_"))]
    for probe in probes:
        try:
            why = "" if probe() else "it isn't so"
        except Exception as error:
            why = repr(error)
        if why:
            print(f"we need that {probe.__name__.replace('_', ' ')}: {why}", file=sys.stderr, flush=True)
            os._exit(1)
    os._exit(0)  # Hermes would copy this home's skills back from the shell.
