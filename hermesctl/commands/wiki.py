"""wiki lint."""

import json
from argparse import Namespace
from dataclasses import asdict

from hermes_sidecars.wiki import report
from hermesctl import ssh
from hermesctl.site import Site
lazy from hermes_sidecars.wiki.lint import lint as lint_folder


def lint(site: Site, arguments: Namespace) -> int:
    if arguments.folder:
        result = asdict(lint_folder(arguments.folder))
    else:
        result = ssh.ask(site, site.agent(arguments.host), "hermes-host", "wiki", "lint")
    print(json.dumps(result, indent=2) if arguments.json else report.describe(result))
    return report.FINDINGS if result["findings"] else 0
