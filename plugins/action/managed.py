"""Render a role's files, and call the host only if it was observed to differ. The options are in modules/managed.py."""

import base64
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from ansible import constants
from ansible.plugins.action import ActionBase
from ansible.plugins.filter.core import flatten
from ansible.template import trust_as_template
from ansible.utils.vars import merge_hash

from hermes_sidecars.files import locked
from hermes_sidecars.health.checks import DECLARED
from hermesctl.paths import SHARE

NAMED = {"dest", "restart", "reload"}
INCLUDES = SHARE / "playbooks/templates"


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        arguments = json.loads(json.dumps(self._task.args))
        role, seen = task_vars["role_name"], task_vars["observed"]
        if not arguments.get("when", True):
            if role not in seen["ledgers"]:
                return {"changed": False}
            arguments = {}
        units = arguments.get("units", [])
        entries, checks = (
            [e for e in flatten(arguments.get(k, [])) if e.pop("when", True)] for k in ("files", "checks")
        )
        if checks:
            entries.append({"dest": str(DECLARED / f"{role}.json"), "data": checks})
        files = [file for entry in entries for file in self._render(entry, task_vars)]
        ledger = {
            "files": [file["dest"] for file in files if "content" in file],
            "others": [file["dest"] for file in files if "content" not in file],
            "units": units,
            "owed": [],
        }
        failing = [check for check in seen["failing"] if check["role"] == role]
        if (
            seen["ledgers"].get(role) == ledger
            and all(seen["paths"][file["dest"]] == file["state"] for file in files)
            and not any(seen["unit_faults"][unit] for unit in units)
            and not failing
        ):
            return {"changed": False}
        for file in files:
            if "content" in file and seen["paths"].get(file["dest"]) == file["state"]:
                file["content"] = None  # The host has it, and skills may be megabytes.
        wanted = {"role": role, "files": files, "ledger": ledger, "patience": arguments.get("patience", 60)}
        wanted |= {"shared": task_vars["site"]["host_provider"] == "ssh", "failing": failing}
        if not arguments.get("rolling") or role not in seen["ledgers"] or self._task.check_mode:
            return dict(self._execute_module("managed", wanted, task_vars=task_vars))
        # Ansible's own folder for this run, which all its forks share.
        with locked(turn := Path(constants.DEFAULT_LOCAL_TMP, f"{role}.turn")):
            if failed := turn.read_text():
                return {"failed": True, "msg": f"left as it was, since the change failed on {failed}"}
            if (result := dict(self._execute_module("managed", wanted, task_vars=task_vars))).get("failed"):
                turn.write_text(task_vars["inventory_hostname"])
            return result

    def _render(self, entry: dict[str, Any], task_vars: Any) -> Iterator[dict[str, Any]]:
        each = entry.get("each", [""])
        for name, item in (each if isinstance(each, dict) else dict.fromkeys(each)).items():
            file: dict[str, Any] = {key: entry[key].replace("%n", name) for key in entry.keys() & NAMED}
            file["state"] = {
                "kind": "directory" if entry.get("directory") else "file",
                "mode": entry.get("mode", "0755" if entry.get("directory") else "0644"),
                "owner": entry.get("owner", "root"),
                "group": entry.get("group", entry.get("owner", "root")),
            }
            if entry.get("copy"):
                yield from _copies(file, each[name])
                continue
            data = merge_hash(entry["data"], item) if "data" in entry and item else entry.get("data")
            if "template" in entry:
                source = trust_as_template(Path(self._find_needle("templates", entry["template"])).read_text())
                variables = task_vars | {"item_name": name, "item": item}
                templar = self._templar.copy_with_new_env(available_variables=variables, searchpath=[str(INCLUDES)])
                file["content"] = templar.template(source, escape_backslashes=False)
            elif "data" in entry and file["dest"].endswith(".yaml"):
                file["content"] = yaml.safe_dump(data, allow_unicode=True)
            elif "data" in entry:
                file["content"] = json.dumps(data, indent=2, sort_keys=True) + "\n"
            elif "src" in entry:
                file["content"] = Path(self._find_needle("files", entry["src"])).read_text()
            elif "content" in entry:
                file["content"] = entry["content"]
            if "content" in file:
                file["state"]["sha256"] = hashlib.sha256(file["content"].encode()).hexdigest()
            yield file | {"validate": entry.get("validate")}


def _copies(folder: dict[str, Any], sources: dict[str, str]) -> Iterator[dict[str, Any]]:
    for name, source in sources.items():
        data, mode = Path(source).read_bytes(), "0755" if Path(source).stat().st_mode & 0o100 else "0644"
        state = folder["state"] | {"mode": mode, "sha256": hashlib.sha256(data).hexdigest()}
        encoded = {"content": base64.b64encode(data).decode(), "base64": True, "validate": None}
        yield folder | encoded | {"dest": f"{folder['dest']}/{name}", "state": state}
