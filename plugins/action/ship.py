"""Fill a remote host's store with what it `lacks` of its `order`: see hermesctl.remote.shipping."""

import json
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

from hermes_sidecars.errors import Problem
from hermesctl.site import Site
lazy from hermesctl.remote import shipping


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        if not self._task.check_mode:
            site, host = Site(Path(task_vars["inventory_dir"])), str(task_vars["inventory_hostname"])
            try:
                shipping.ship(site, host, **json.loads(json.dumps(self._task.args)))
            except (Problem, OSError) as problem:
                return {"failed": True, "msg": str(problem)}
        return {"changed": True}
