"""Refuse wrong settings, and return the host's plan: see hermesctl.settings.plan."""

import gc
import json
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase
from ansible.template import Templar, trust_as_template

from hermes_sidecars.errors import Problem
from hermesctl.settings import schema
from hermesctl.settings.plan import plans_for
from hermesctl.site import Site

# Ansible imports this once, and then forks for each task. What is loaded here, no fork need load, collect or copy.
schema.options()
Templar().evaluate_expression(trust_as_template("{} | combine({}) | default is truthy"))
gc.freeze()


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        site, groups = Site(Path(task_vars["inventory_dir"])), json.loads(json.dumps(task_vars["groups"]))
        try:
            (plan,) = plans_for(site, [str(task_vars["inventory_hostname"])], task_vars["hostvars"], groups)
            return plan.for_roles(site)
        except Problem as problem:
            return {"failed": True, "msg": str(problem)}
