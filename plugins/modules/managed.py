"""Make a role's files and units so, prove the result, and undo it if the proof fails."""

import base64
import fcntl
import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import Any

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.host_state import (
    HOST_COMMAND,
    LEDGERS,
    all_ledgers,
    content,
    describe,
    failed_checks,
    ledger,
    unit_faults,
)

DOCUMENTATION = """
module: managed
short_description: A role's files, units and checks
description:
  - Files that the role once wrote and no longer lists are removed, and their units stopped. Folders never are.
  - A file or a check whose C(when) is false is left out. If the task's own C(when) option is, all is removed.
  - Restarts happen here and not in handlers, so that an interrupted run can't forget them.
options:
  files:
    type: list
    elements: dict
    required: true
    description:
      - Each has a C(dest), and may have C(owner), C(group) and C(mode).
      - Its content is C(template), C(data) (written as YAML or JSON, by the name), C(src) or C(content).
        C(directory) makes a folder. With none of these, only the owner and mode of another's file are kept.
      - C(validate) is a command that must accept the new file, at C(%s), before it replaces the old one.
      - C(restart) or C(reload) names the unit that reads it. A unit file restarts its own unit.
      - C(each) makes a file per item of a list or mapping. Its name is C(%n) here and C(item_name) in the template.
        A mapping's item is merged over C(data).
      - With C(copy), each item maps names inside the folder C(dest) to the controller's files, copied byte for byte.
  units: {type: list, elements: str, description: Units to keep enabled and running.}
  checks:
    type: list
    elements: dict
    description:
      - The role's health checks. Where one fails with nothing else changed, its C(unit) is restarted.
      - A failure with C(drift) is a difference from the settings. One with C(outside) is for C(status) alone.
      - The watchdog runs each C(every) so many seconds, and tries its C(cure).
  rolling: {type: bool, description: "Change hosts that have the role already one at a time, and stop at a failure."}
  patience: {type: int, default: 60, description: Seconds that the checks may take to pass after a change.}
"""

UNITS = Path("/etc/systemd/system")
File = dict[str, Any]


class Failure(Exception):
    pass


def call(*argv: Any, must: bool = True, stdin: str = "") -> str:
    result = subprocess.run(argv, input=stdin, capture_output=True, text=True, errors="replace")
    if must and result.returncode:
        raise Failure(f"{shlex.join(map(str, argv))}: {(result.stderr or result.stdout).strip()}")
    return result.stdout


def last_words(units: list[str]) -> str:
    """Without the JSON that our own commands print."""
    log = call("journalctl", "--no-pager", "-qo", "cat", "-n25", *(f"-u{unit}" for unit in units)) if units else ""
    return "\n".join([line for line in log.splitlines() if not line.startswith('{"')][-15:])


def set_attributes(path: Path, state: dict[str, str]) -> None:
    handle = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        owner, group = (int(name) if name.isdigit() else name for name in (state["owner"], state["group"]))
        shutil.chown(handle, owner, group)
        os.fchmod(handle, int(state["mode"], 8))
    finally:
        os.close(handle)


def wanted_bytes(file: File) -> bytes:
    return base64.b64decode(file["content"]) if file.get("base64") else str(file["content"]).encode()


def draft_of(path: Path) -> Path:
    return path.with_name(f".draft.{path.name}")


def stage(path: Path, data: bytes, state: dict[str, str]) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft_of(path).unlink(missing_ok=True)
    with os.fdopen(os.open(draft_of(path), os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    set_attributes(draft_of(path), state)
    return draft_of(path)


class Transaction:
    def __init__(self, role: str, files: list[File], wanted: dict[str, Any], patience: int) -> None:
        self.role, self.wanted, self.patience = role, wanted, patience
        self.before = ledger(role)
        kept = {*wanted["files"], *wanted["others"]}
        self.pruned = [Path(path) for path in self.before["files"] if path not in kept]
        self.found = {Path(file["dest"]): describe(Path(file["dest"]), "content" in file) for file in files}
        self.found |= {path: describe(path, True) for path in self.pruned}
        self.differing = {
            path: file
            for file in files
            if (found := self.found[path := Path(file["dest"])]) != file["state"]
            and (found or "content" in file or file["state"]["kind"] == "directory")
        }
        self.rewritten = {
            path: file
            for path, file in self.differing.items()
            if "content" in file and file["state"]["sha256"] != (self.found[path] or {}).get("sha256")
        }
        for path in (path for path, file in self.rewritten.items() if file["content"] is None):
            raise Failure(f"{path} changed during the run. Run it again.")
        replaced = [*self.rewritten, *self.pruned]
        self.old = {path: content(path) for path in replaced if (self.found[path] or {}).get("kind") == "file"}
        self.faults = {unit: faults for unit, faults in unit_faults(wanted["units"]).items() if faults}
        self.actions = [tuple(action) for action in self.before["owed"]]
        for path, file in self.rewritten.items():
            self.actions += [(verb, file[verb]) for verb in ("restart", "reload") if verb in file]
            if path.parent == UNITS and "@" not in path.name:
                self.actions.append(("restart" if path.name in wanted["units"] else "try-restart", path.name))
        self.actions = list(dict.fromkeys(self.actions))

    def refuse_foreign(self, files: list[File]) -> None:
        """On a host that was there before us, what we didn't write is not ours to replace or to hide."""
        ours = {Path(folder) for entry in all_ledgers().values() for folder in entry["others"]}
        known = {*self.before["files"], *self.before["others"]}
        for path, file in ((Path(file["dest"]), file) for file in files if ours.isdisjoint(Path(file["dest"]).parents)):
            if str(path) in known or "hermes-homelab" in str(path):
                continue
            packaged = path.parent == UNITS and Path("/usr/lib/systemd/system", path.name).exists()
            if packaged or (self.found[path] and ("content" in file or file["state"]["kind"] == "directory")):
                raise Failure(
                    f"{path.name if packaged else path} is there already, and isn't ours. Move it, or use another host."
                )

    def changes(self) -> list[str]:
        lines = [f"{path}: no longer wanted" for path in self.pruned]
        for path, file in self.differing.items():
            if not (found := self.found[path]):
                lines.append(f"{path}: missing")
                continue
            for key in (key for key, value in file["state"].items() if found.get(key) != value):
                wrong = "content differs" if key == "sha256" else f"{key} is {found[key]}, not {file['state'][key]}"
                lines.append(f"{path}: {wrong}")
        lines += [f"{unit}: {' and '.join(faults)}" for unit, faults in self.faults.items()]
        return lines + [f"{unit}: an interrupted run owes it a {verb}" for verb, unit in self.before["owed"]]

    def diffs(self) -> list[dict[str, str]]:
        def side(name: str, path: Path, data: bytes) -> dict[str, str]:
            """Someone may have pasted a secret into the host's copy. Masked alike, lines that agree still do."""
            text = data.decode(errors="replace")
            masked = (
                call(HOST_COMMAND, "mask", stdin=text) if text and path in self.old and path != HOST_COMMAND else text
            )
            return {f"{name}_header": str(path), name: masked}

        after = {path: wanted_bytes(file) for path, file in self.rewritten.items()} | dict.fromkeys(self.pruned, b"")
        return [
            side("before", path, old) | side("after", path, new)
            for path, new in after.items()
            if b"\0" not in new + (old := self.old.get(path, b""))
        ]

    def apply(self) -> None:
        # Folders are never undone, so they are ours from here on, whatever follows.
        self.before["others"] = list(dict.fromkeys(self.before["others"] + self.wanted["others"]))
        self._record(self.before)
        try:
            self._prepare()
            # From here until the end, a run that dies leaves a ledger that tells the next one to finish.
            self._record(
                {**self.wanted, "files": self.wanted["files"] + [*map(str, self.pruned)], "owed": self.actions}
            )
            try:
                self._switch()
                self._prove()
            except (Failure, OSError) as failure:
                log = last_words([unit for _, unit in self.actions] or self.wanted["units"])
                self._undo()
                raise Failure(f"{failure}\nThe change was undone.\n{log}".strip()) from None
            self._record(self.wanted)
        finally:
            for path in self.rewritten:
                draft_of(path).unlink(missing_ok=True)

    def repair(self) -> list[str]:
        """With nothing else to change: restart what fails its check, and fail if that doesn't cure it."""
        failing = failed_checks(f"--role={self.role}", f"--starting={self.patience}")
        units = sorted({check["unit"] for check in failing if check.get("unit")})
        if units:
            call("systemctl", "restart", *units)
        if failing:
            self._prove()
        return [f"{unit}: restarted, since it failed its check" for unit in units]

    def _prepare(self) -> None:
        for path, file in self.differing.items():
            found = self.found[path]
            if found and found["kind"] != file["state"]["kind"]:
                path.rename(path.with_name(f"{path.name}.displaced"))
            if path in self.rewritten:
                draft = stage(path, wanted_bytes(file), file["state"])
                if file["validate"]:
                    call(*(word.replace("%s", str(draft)) for word in shlex.split(file["validate"])))
                continue
            if file["state"]["kind"] == "directory":
                path.mkdir(parents=True, exist_ok=True)
            if path.exists():
                set_attributes(path, file["state"])

    def _switch(self) -> None:
        self._retire(self.pruned)
        if dropped := [u for u in self.before["units"] if u not in self.wanted["units"] and (UNITS / u).exists()]:
            call("systemctl", "disable", "--now", *dropped)
        for path in self.rewritten:
            draft_of(path).replace(path)
        self._activate(self.actions, list(self.faults), must=True)

    def _prove(self) -> None:
        if failing := failed_checks(f"--role={self.role}", "--live", f"--wait={self.patience}"):
            raise Failure("; ".join(f"the check {check['name']} fails: {check['detail']}" for check in failing))

    def _undo(self) -> None:
        self._retire([path for path in self.rewritten if path not in self.old])
        for path, data in self.old.items():
            stage(path, data, self.found[path] or {}).replace(path)
        self._activate(self.actions, self.before["units"], must=False)
        self._record(self.before)

    @staticmethod
    def _retire(paths: list[Path]) -> None:
        for path in paths:
            if path.parent == UNITS and path.exists():
                call("systemctl", "disable", "--now", path.name, must=False)
                call("systemctl", "reset-failed", path.name, must=False)
            path.unlink(missing_ok=True)

    @staticmethod
    def _activate(actions: list[Any], units: list[str], must: bool) -> None:
        if units:
            call("systemctl", "enable", "--no-reload", *units, must=must)
        call("systemctl", "daemon-reload")
        if touched := [*units, *(unit for _, unit in actions)]:
            call("systemctl", "reset-failed", *touched, must=False)  # Or a start limit would refuse us.
        for verb, unit in dict.fromkeys(actions):
            if verb != "reload":
                call("systemctl", verb, unit, must=must)
            elif ("restart", unit) not in actions:
                if call("systemctl", "is-active", unit, must=False).strip() == "activating":
                    call("systemctl", "start", unit, must=must)  # It has read the old file, and would ignore a reload.
                call("systemctl", "try-reload-or-restart", unit, must=must)
        if units:
            call("systemctl", "start", *units, must=must)

    def _record(self, entry: dict[str, Any]) -> None:
        path = LEDGERS / f"{self.role}.json"
        stage(path, json.dumps(entry).encode(), {"owner": "root", "group": "root", "mode": "0644"}).replace(path)


def main() -> None:
    spec = {"role": {}, "files": {"type": "list"}, "ledger": {"type": "dict"}, "patience": {"type": "int"}}
    module = AnsibleModule(spec | {"shared": {"type": "bool"}, "failing": {"type": "list"}}, supports_check_mode=True)
    os.umask(0o022)
    with Path("/run/hermes-homelab-managed.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # The last run's module may outlive its controller.
        try:
            work = Transaction(*(module.params[name] for name in spec))
            if module.params["shared"]:
                work.refuse_foreign(module.params["files"])
            changes, diffs = work.changes(), work.diffs() if module._diff else []
            drifted = [check for check in module.params["failing"] if check.get("drift")]
            if not module.check_mode:
                if changes or work.before != work.wanted:
                    work.actions += [("restart", check["unit"]) for check in drifted]
                    work.apply()
                else:
                    changes = work.repair()
            else:
                changes += [check["detail"] for check in drifted]
        except (Failure, OSError, LookupError) as failure:
            module.fail_json(msg=str(failure))
    module.exit_json(changed=bool(changes), changes=changes, diff=diffs)


if __name__ == "__main__":
    main()
