"""The one way to run Terraform or OpenTofu: through python-terraform, on a copy of terraform/ in the site's state."""

import json
import logging
import os
import re
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import python_terraform

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import write_json
from hermesctl.paths import SHARE
from hermesctl.store import build

CONTAINER = "proxmox_virtual_environment_container"
_LET_GO = f'resource "{CONTAINER}" "this" {{\n  lifecycle {{\n    prevent_destroy = false\n  }}\n}}\n'


@dataclass(frozen=True)
class Change:
    host: str
    kind: str
    actions: list[str]
    forced_by: list[str]
    imported: bool

    def __str__(self) -> str:
        verbs = ["import"] * self.imported + [action for action in self.actions if action != "no-op"]
        return f"{' and '.join(verbs)} its {self.kind.removeprefix('proxmox_').removeprefix('virtual_environment_')}"


def program(chosen: str | None) -> str:
    if found := next(filter(None, map(shutil.which, [chosen] if chosen else ["terraform", "tofu"])), None):
        return found
    if chosen:
        raise Problem(f"proxmox_terraform is {chosen!r}, and there is no such program")
    return str(build.for_operator("opentofu") / "bin/tofu")


class Terraform:
    def __init__(self, folder: Path, binary: str, backend: Mapping[str, Any], environment: Mapping[str, str]) -> None:
        self.folder, self._environment = folder, {**environment, "TF_IN_AUTOMATION": "1", "CHECKPOINT_DISABLE": "1"}
        logging.getLogger("python_terraform").disabled = True
        for stale in [*folder.glob("*.tf"), *folder.glob("*.tf.json"), *folder.glob("modules/*/*.tf")]:
            stale.unlink()
        shutil.copytree(SHARE / "terraform", folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*"))
        write_json(folder / "backend.tf.json", {"terraform": {"backend": backend or {"local": {}}}})
        self._driver = python_terraform.Terraform(str(folder), terraform_bin_path=binary, state="none")
        self._driver.read_state_file = lambda *_: None  # It would parse a local file after each command.
        self.run("init", "-input=false", "-reconfigure", "-upgrade")

    def run(self, command: str, *arguments: str) -> str:
        with mock.patch.dict(os.environ, self._environment):  # python-terraform passes on only our own environment.
            code, output, errors = self._driver.cmd(command, "-no-color", *arguments)
        if not code:
            return str(output)
        said = (errors.strip() or output.strip())[-3000:]
        if "state lock" in said:
            unlock = re.search(r"ID:\s+(\S+)", said)
            how = f"{self._driver.terraform_bin_path} -chdir={self.folder} force-unlock {unlock[1] if unlock else 'ID'}"
            said += f"\nAnother run holds the state. Wait for it or, if it has died, run: {how}"
        raise Problem(f"terraform {command} failed:\n{said}")

    def known(self) -> dict[str, dict[str, Any]]:
        """What the state has, by address."""
        state = json.loads(self.run("state pull").strip() or "{}")
        return {
            f"{resource['module']}.{resource['type']}.{resource['name']}{'[0]' * ('index_key' in instance)}": instance
            for resource in state.get("resources", [])
            for instance in resource["instances"]
        }

    def plan(self, guests: Mapping[str, Any], imports: Mapping[str, str], *options: str) -> list[Change]:
        """Save a plan. Deleting a container is let through here, so that the caller can say why it refuses."""
        write_json(self.folder / "terraform.tfvars.json", {"guests": guests})
        scratch = {"imports.tf.json": json.dumps({"import": [{"to": to, "id": key} for to, key in imports.items()]})}
        scratch = (scratch if imports else {}) | {"modules/guest/override.tf": _LET_GO}
        try:
            for name, text in scratch.items():
                (self.folder / name).write_text(text)
            self.run("plan", "-input=false", "-out=saved.tfplan", *options)
            entries = json.loads(self.run("show", "-json", "saved.tfplan")).get("resource_changes", [])
        finally:
            for name in scratch:
                (self.folder / name).unlink()
        return [
            Change(
                entry["module_address"].split('"')[1],
                entry["type"],
                change["actions"],
                [".".join(map(str, path)) for path in change.get("replace_paths", [])],
                "importing" in change,
            )
            for entry in entries
            if (change := entry["change"])["actions"] != ["no-op"] or "importing" in change
        ]

    def shown(self) -> str:
        return self.run("show", "saved.tfplan").strip()

    def apply(self) -> None:
        self.run("apply", "-input=false", "saved.tfplan")

    def hosts(self) -> dict[str, dict[str, Any]]:
        return dict(json.loads(self.run("output", "-json"))["hosts"]["value"])
