"""From the controller, in the user's own Vault: grant the hosts their `access`, or `invite` one."""

import json
from typing import Any

from ansible.plugins.action import ActionBase

from hermes_sidecars.errors import Problem
from hermes_sidecars.vault import grants
from hermes_sidecars.vault.session import Place
from hermesctl.outside_vault import as_operator


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        arguments, changes = json.loads(json.dumps(self._task.args)), []
        try:
            with as_operator(Place(**arguments["place"])) as session:
                if "invite" in arguments:
                    invitation = None if self._task.check_mode else grants.invite(session, arguments["invite"])
                    return {"changed": True, "stdout": json.dumps(invitation)}
                for what, fix in grants.lacks(session, arguments["access"]):
                    changes.append(f"Vault lacks {what}")
                    if not self._task.check_mode:
                        fix()
        except Problem as problem:
            return {"failed": True, "msg": str(problem)}
        return {"changed": bool(changes), "changes": changes}
