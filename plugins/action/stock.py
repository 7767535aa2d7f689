"""Fill this machine's store with a host's `order`. Delegate it to localhost, and become root."""

import shlex
from typing import Any

from ansible.plugins.action import ActionBase

from hermesctl.local import provider


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        if self._task.check_mode:
            return {"changed": True}
        # Not the command module, which logs its input. Ours may hold HF_TOKEN.
        request = provider.request("stock", **self._task.args["order"])
        result = self._low_level_execute_command(shlex.join(provider.ROOT_HALF), in_data=request.encode())
        return {"changed": True, "failed": result["rc"] != 0, "msg": result["stderr"]}
