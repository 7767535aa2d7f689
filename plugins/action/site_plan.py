"""Refuse wrong settings, and return the host's plan: see hermesctl.settings.plan."""

import json
from pathlib import Path
from typing import Any

from ansible.plugins.action import ActionBase

from hermes_sidecars.errors import Problem
from hermesctl.local import provider
from hermesctl.settings.plan import plan_for
from hermesctl.site import Site


class ActionModule(ActionBase):
    _requires_connection = False

    def run(self, tmp: None = None, task_vars: Any = None) -> dict[str, Any]:
        site, hostvars = Path(task_vars["inventory_dir"]), task_vars["hostvars"]
        groups = json.loads(json.dumps(task_vars["groups"]))
        try:
            plan = plan_for(site, task_vars["inventory_hostname"], hostvars, groups, provider.hardware_of(Site(site)))
            if unmade := [host for host in groups["all"] if "site_address" not in hostvars[host]]:
                raise Problem(f"{unmade[0]} doesn't exist yet. Run: hermesctl --site {site} up --hosts-only")
            return plan.for_roles(
                {host: hostvars[host]["site_address"] for host in groups["all"]}, task_vars.get("site_machine")
            )
        except Problem as problem:
            return {"failed": True, "msg": str(problem)}
