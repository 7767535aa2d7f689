"""Everything that the roles need to know of a host, in one call: see `observe` in module_utils/host_state.py.

That file is sent as it is. Packing it as a module would take longer than the looking does.
"""

import json
from typing import Any

from ansible.plugins.action import ActionBase

from hermesctl.paths import SHARE


class ActionModule(ActionBase):
    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        source = (SHARE / "plugins/module_utils/host_state.py").read_text()
        script = f"{source}\nprint(json.dumps(observe(**json.loads({json.dumps(self._task.args)!r}))))\n"
        result = self._low_level_execute_command("/usr/bin/python3 -I -", in_data=script.encode())
        if result["rc"]:
            return {"failed": True, "msg": result["stderr"]}
        return dict(json.loads(result["stdout_lines"][-1]))
