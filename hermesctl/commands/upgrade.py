"""upgrade."""

from argparse import Namespace
from pathlib import Path

from hermes_sidecars.agent import RELEASE
from hermes_sidecars.agent.versions import label
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import replace
from hermesctl import play, providers, ssh
from hermesctl.commands import backups, lifecycle
from hermesctl.progress import say
from hermesctl.settings import editing
from hermesctl.settings.standing import VERSION
from hermesctl.site import Site
from hermesctl.store import hermes
from hermesctl.store.releases import releases


def upgrade(site: Site, arguments: Namespace) -> None:
    host = site.agent(arguments.host)
    file = site.folder / f"host_vars/{host}.yml" if arguments.host else site.settings_file
    plan = next(plan for plan in play.plans(site) if plan.host == host)
    now = hermes.describe(plan.programs["hermes"])
    if now["commit"] and not arguments.version:
        raise Problem("this Hermes came from git. Say which to take: a version on PyPI, or URL@REVISION.")
    if not (source := hermes.parse(arguments.version or hermes.newest())):
        raise Problem("that is neither a version like 0.19.1, nor URL@REVISION or PATH@REVISION of a git repository")
    setting = source.version
    if source.url:  # The setting names a commit, since a branch moves.
        url = str(Path(source.url).expanduser().resolve()) if source.url[0] in "/~." else source.url
        setting = f"{url}@{hermes.commit_of(url, source.revision)}"
    new = hermes.describe(hermes.resolve(releases()[now["name"]], setting, site.folder))
    if new == now:
        return print(f"The settings have Hermes {setting} already.")

    with site.lock():
        backups.back_up(site)
        before = file.read_bytes() if file.exists() else None
        editing.assign(file, {VERSION: setting})
        try:
            plans = play.plans(site)
            if next(plan for plan in plans if plan.host == host).own.values[VERSION] != setting:
                raise Problem(f"another file sets {VERSION} for {host}, and overrides {file}. Change it there.")
            plans = providers.up(site, plans)
            play.converge(site)
        except BaseException:
            if not _runs_anywhere(site, new["python"]):
                file.unlink() if before is None else replace(file.resolve(), before, file.stat().st_mode & 0o777)
                say(f"{file} is as it was.")
            raise
        lifecycle.await_health(site, plans)
    return print(f"Hermes is now {label(new)}, and {file} says so.")


def _runs_anywhere(site: Site, python: str) -> bool:
    """Then the setting must stay, or the next `up` would ask that agent to go back."""

    try:
        return any(ssh.ask(site, host, "cat", str(RELEASE))["python"] == python for host in site.hosts("agents"))
    except Problem:
        return True
