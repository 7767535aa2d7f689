"""Print pins/hermes-keys.json. This runs as a script in Hermes's own environment.

Most keys come from Hermes's defaults. UNDEFAULTED lists those that its source reads without one.
"""

import json
from typing import Any

import toolsets
from hermes_cli import config

UNDEFAULTED = {
    "model": "default provider base_url api_key api_mode context_length max_tokens supports_vision reasoning_config "
    "ollama_num_ctx aliases service_tier",
    "agent": "reasoning_effort system_prompt personalities prefill_messages_file verbose",
    "terminal": "ssh_host ssh_user ssh_port ssh_key lifetime_seconds",
    "display": "tool_progress background_process_notifications",
    "gateway": "max_concurrent_sessions max_live_sessions platforms profile_routes quick_commands session_reset "
    "streaming stt unauthorized_dm_behavior systemd_watchdog_seconds",
    "memory": "nudge_interval flush_min_turns provider_config",
    "cron": "script_timeout_seconds",
    "skills": "creation_nudge_interval disabled platform_disabled config",
    "code_execution": "timeout max_tool_calls",
}
MCP_SERVER = (
    "url headers transport command args env enabled timeout connect_timeout keepalive_interval idle_timeout_seconds "
    "max_lifetime_seconds lifecycle supports_parallel_tool_calls skip_preflight sampling elicitation auth oauth "
    "ssl_verify client_cert client_key"
)


def kind_of(default: Any) -> Any:
    if isinstance(default, dict):
        return {key: kind_of(value) for key, value in default.items()} or "mapping"
    kinds = {bool: "bool", int: "number", float: "number", list: "list", str: "scalar"}
    return kinds.get(type(default), "any")


def main() -> None:
    keys = dict.fromkeys(config._KNOWN_ROOT_KEYS, "any") | kind_of(config.DEFAULT_CONFIG) | {"model": {}}
    for section in (config._OPEN_DICT_TOP_LEVEL_KEYS | config._SCHEMA_DEFINED_DICT_KEYS) - {"sessions", "checkpoints"}:
        if keys.get(section) != "list":
            keys[section] = "mapping"
    for section, names in UNDEFAULTED.items():
        keys[section] = dict.fromkeys(names.split(), "any") | keys[section]
    keys["display"]["platforms"] = keys["moa"]["presets"] = keys["platform_toolsets"] = "mapping"
    tools = {"include": "list", "exclude": "list", "resources": "bool", "prompts": "bool"}
    server = {**dict.fromkeys(MCP_SERVER.split(), "any"), "tools": tools}
    print(
        json.dumps(
            {"config": keys, "mcp_server": server, "toolsets": sorted(toolsets.TOOLSETS)}, indent=1, sort_keys=True
        )
    )


if __name__ == "__main__":
    main()
