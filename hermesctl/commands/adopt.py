"""adopt."""

import tarfile
import tempfile
from argparse import Namespace
from pathlib import Path

from hermes_sidecars.errors import Problem
from hermesctl import play, providers, ssh, vault
from hermesctl.adoption.home import Home
from hermesctl.adoption.settings import Conversion
from hermesctl.commands import backups, lifecycle
from hermesctl.progress import confirm, gigabytes, step
from hermesctl.settings import editing, teams
from hermesctl.settings.access import agent_folder
from hermesctl.site import Site

SHELL = "commands that need your files or the network: they now run in /var/lib/hermes/workspace, within egress_shell"


def adopt(site: Site, arguments: Namespace) -> None:
    folder, notes = arguments.home.expanduser().resolve(), [SHELL]
    if not any((folder / name).is_file() for name in ("config.yaml", "state.db")):
        raise Problem(f"{folder} has no config.yaml and no state.db. Name Hermes's home, like ~/.hermes.")
    home, host = Home(folder, notes), site.agent(arguments.host)
    for each in home, *home.profiles().values():
        each.refuse_if_running()
    plan, facts = (
        next(p for p in play.plans(site) if p.host == host),
        ssh.ask(site, host, "hermes", "--adoption", "facts"),
    )
    home.refuse_if_newer(facts)
    conversion = Conversion(host, plan.own.values, home.environment(), notes)
    described = {name: each.mapping("profile.yaml").get("description", "") for name, each in home.profiles().items()}
    conversion.convert(home.mapping("config.yaml"), facts["defaults"], described)
    for name in sorted(conversion.secrets.keys() & set(vault.perform(site, "list", agent_folder(host)))):
        notes.append(f"{name}: Vault has one of that name, which stays")
        del conversion.secrets[name]
    profiles = {name: each for name, each in home.profiles().items() if name in conversion.whole[teams.PROFILES]}
    alone = len(site.hosts("agents")) == 1 and not (site.folder / f"host_vars/{host}.yml").exists()
    file = site.settings_file if alone else site.folder / f"host_vars/{host}.yml"

    with tempfile.TemporaryDirectory(dir=site.state) as scratch:
        ready, archive = Path(scratch, "home"), Path(scratch, "home.tar")
        counts = {each.label: each.copy(ready / each.label, facts, plan.skills) for each in (home, *profiles.values())}
        for name in profiles:
            if conversion.whole[teams.PROFILES][name]["soul"]:
                (ready / f"profiles/{name}/SOUL.md").unlink(missing_ok=True)
        with tarfile.open(archive, "w") as tar:
            tar.add(ready, ".")
            tar.addfile(tarfile.TarInfo("end"))
        if (need := 3 * archive.stat().st_size) > facts["free"]:
            raise Problem(f"{host} has {gigabytes(facts['free'])} free, and needs {gigabytes(need)}. Make room.")

        print(f"Into {file}:\n{editing.dumped(conversion.settings) if conversion.settings else 'nothing'}")
        print(f"Into Vault: {', '.join(conversion.secrets) or 'nothing'}")
        print("The gateway gets only those that the settings name.\n\nAdded to what the agent has:")
        for label, counted in counts.items():
            soul = ["SOUL.md, in place of its own"] * (ready / label / "SOUL.md").exists()
            print(f"  {label or './'} {'; '.join([*(f'{n} {what}' for what, n in counted.items()), *soul])}")
        print("\nLeft behind, or broken by containment:", *notes, sep="\n  ", flush=True)
        confirm(f"have {host} adopt {folder}, as planned above", arguments.yes)

        with site.lock():
            backups.back_up(site, "--why=before-adopt")
            secrets = {f"{agent_folder(host)}/{name}": {"value": value} for name, value in conversion.secrets.items()}
            vault.perform(site, "load", "secrets", secrets)
            editing.assign(file, conversion.settings)
            plans = providers.up(site, play.plans(site))
            play.converge(site)
            with step("Add the sessions, memories, skills and jobs"), archive.open("rb") as content:
                ssh.ask(site, host, "hermes", "--adoption", "merge", stdin=content)
            lifecycle.await_health(site, plans)
    print(f"Adopted. To start a job: {site.command(f'ssh {host} -- hermes cron resume NAME')}")
