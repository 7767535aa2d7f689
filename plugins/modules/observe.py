"""Everything that the roles need to know of a host, in one call."""

import json
import pwd
from pathlib import Path

from ansible.module_utils.basic import AnsibleModule
from ansible.module_utils.host_state import LEDGERS, describe, failed_checks, ledger, unit_faults

DOCUMENTATION = """
module: observe
short_description: Observe a host
description: Returns the state of every managed file and unit, the failing checks, the users,
  the host's Vault, its Hermes, whether it can open the backups, and what the store lacks.
options:
  stored: {type: list, elements: str, required: true, description: The paths that the host needs.}
  repository: {type: str, required: true, description: Where the backups would be.}
"""
LOGIN = Path("/var/lib/hermes-homelab/secrets/login.json")
RELEASE = Path("/var/lib/hermes/release.json")


def main() -> None:
    module = AnsibleModule({"stored": {"type": "list", "elements": "str"}, "repository": {}}, supports_check_mode=True)
    ledgers = {file.stem: ledger(file.stem) for file in LEDGERS.glob("*.json")}
    module.exit_json(
        ledgers=ledgers,
        paths={
            path: describe(Path(path), digest=kind == "files")
            for entry in ledgers.values()
            for kind in ("files", "others")
            for path in entry[kind]
        },
        unit_faults=unit_faults(unit for entry in ledgers.values() for unit in entry["units"]),
        failing=failed_checks(),
        vault=json.loads(LOGIN.read_text())["place"] if LOGIN.exists() else {},
        hermes=json.loads(RELEASE.read_text())
        if RELEASE.exists() and not RELEASE.with_name(".incoming").exists()
        else {},
        has_repository=LOGIN.with_name("recovery-key").exists()
        and Path(module.params["repository"], "config").exists(),
        users={user.pw_name: user.pw_dir for user in pwd.getpwall()},
        lacks=[path for path in module.params["stored"] if not Path(path).exists()],
    )


if __name__ == "__main__":
    main()
