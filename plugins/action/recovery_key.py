"""Give the ops host the site's recovery key. Not by a module, which would log it."""

from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

from hermesctl.site import Site


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        if self._task.check_mode:
            return {"changed": True}
        site = Site(Path(task_vars["inventory_dir"]))
        command = "/usr/local/bin/hermes-host ops take-key"
        result = self._low_level_execute_command(command, in_data=site.recovery_key().encode())
        remedy = f"If these are this site's backups, put their key in {site.recovery_key_file}."
        return {"changed": True, "failed": result["rc"] != 0, "msg": f"{result['stderr'].strip()}. {remedy}"}
