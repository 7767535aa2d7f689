"""A plugin of Hermes's: refuse the tool arguments that would act as the gateway, and note what is private."""

import hashlib
import os
from pathlib import Path
from typing import Any

PRIVATE = Path("/var/lib/hermes/private")
"""What is put here, the broker keeps out of public repositories."""
SITE_SKILLS = "/etc/hermes-homelab/skills/"
PUBLIC_SERVERS = "mcp__broker__", "mcp__context7__", "mcp__fieldkit__"
_AS_THE_GATEWAY = "would act as the gateway's user. Leave it out, and use the terminal in the prompt"
_ELSEWHERE = "would take the job off this site's brain. Leave it out"
REFUSED = {
    "cronjob": dict.fromkeys(["script", "no_agent", "workdir"], _AS_THE_GATEWAY)
    | dict.fromkeys(["base_url", "provider", "model"], _ELSEWHERE),
    "kanban_create": dict.fromkeys(["workspace_path", "workspace_kind"], _AS_THE_GATEWAY),
    "kanban_complete": {"artifacts": "would be read as the gateway's user. Name the files in the summary"},
    "web_extract": {"urls": "can't be fetched here. Use the broker's web_fetch, if the site has it"},
}


def register(context: Any) -> None:
    from tools import credential_files
    from tools.environments.file_sync import FileSyncManager

    # A skill could otherwise have any file of the gateway's home, its sessions too, copied to the shell.
    credential_files.register_credential_file = lambda *_, **__: False
    # Nor are the site's skills copied back. Hermes would try, be refused, and then drop the agent's own edits too.
    upload_only = FileSyncManager._is_upload_only_host_path
    FileSyncManager._is_upload_only_host_path = staticmethod(
        lambda path, others: path.startswith(SITE_SKILLS) or upload_only(path, others)
    )
    context.register_hook("pre_tool_call", refuse)
    if os.environ.get("HERMES_PUBLISHES"):
        context.register_hook("post_tool_call", note)


def refuse(tool_name: str, args: dict[str, Any], **_: Any) -> dict[str, str] | None:
    for name, why in REFUSED.get(tool_name, {}).items():
        if args.get(name) and (name, args[name]) != ("workspace_kind", "scratch"):
            return {"action": "block", "message": f"Refused by the guardrail on containment: {name} {why}."}
    return None


def note(tool_name: str, result: Any, **_: Any) -> None:
    if (tool_name.startswith("mcp__") and not tool_name.startswith(PUBLIC_SERVERS)) or "second_brain" in tool_name:
        data = str(result).encode(errors="replace")
        (file := PRIVATE / hashlib.sha256(data).hexdigest()).write_bytes(data)
        file.chmod(0o644)
