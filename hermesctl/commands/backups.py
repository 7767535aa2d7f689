"""backup, restore."""

import json
import time
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from hermes_sidecars.backups import AGENT, SITE, VAULT, archive
from hermes_sidecars.backups.repository import Repository, Snapshot
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import replace, within
from hermes_sidecars.router.config import ADMIN
from hermesctl import backups, play, providers, ssh, vault
from hermesctl.commands import lifecycle
from hermesctl.progress import confirm, say, step
from hermesctl.site import Site
from hermesctl.store import hermes
lazy from hermesctl import outside_vault
lazy from hermesctl.settings.plan import Plan

Secrets = dict[str, dict[str, Any]]


def backup(site: Site, arguments: Namespace) -> None:
    if arguments.repository and arguments.verb != "list":
        raise Problem("--repository goes with `backup list` and `restore`. To back up there, add it to backup_copies.")
    if arguments.verb == "key":
        try:
            print(ssh.ask(site, site.ops_host, "hermes-host", "ops", "export-key"))
        except Problem:
            if not site.recovery_key_file.exists():
                raise
            print(site.recovery_key())
        say("Keep this away from this machine. It opens every backup and copy, and nothing else can.")
    elif arguments.verb == "list":
        snapshots = _repository(site, arguments.repository).snapshots()
        if arguments.json:
            print(json.dumps({"backups": [asdict(s) | {"proved": s.proved} for s in snapshots]}, indent=2))
        else:
            print("\n".join(map(_line, snapshots)) or "There is none yet.")
    else:
        backups.send_site(site, play.plans(site))
        parts = back_up(site)
        print(json.dumps({"parts": parts}) if arguments.json else f"Backed up and proved: {', '.join(parts)}.")


def back_up(site: Site, *options: str) -> list[str]:
    """The ops host goes last, since it then makes the copies. One host's failure keeps no other from its turn."""
    failures = []

    def on(host: str) -> list[str]:
        try:
            return list(ssh.ask(site, host, "hermes-host", "backup", *options))
        except Problem as problem:
            failures.append(str(problem))
            return []

    others = [host for host in site.hosts("agents") | site.hosts("vault_servers") if host != site.ops_host]
    with step("Back up"), ThreadPoolExecutor(4) as pool:
        parts = [part for parts in pool.map(on, others) for part in parts] + on(site.ops_host)
        if failures:
            raise Problem("\n".join(failures))
    return parts


def restore(site: Site, arguments: Namespace) -> int:
    repository = _repository(site, arguments.repository)
    with step("Open the backups"):
        chosen = backups.choose(repository.snapshots(), arguments.id)
        manifest, files = _read(repository, chosen.get(SITE))
        secrets = json.loads(_read(repository, chosen.get(VAULT))[1].get("secrets.json", "{}"))
    if not site.exists:
        if "hosts.yml" not in files:
            raise Problem(f"the backup has no settings. Start a site with `{site.command('init')}`, and try again.")
        _write(site.folder, files)
        say(f"The site's settings are back in {site.folder}")
    plans = play.plans(site)
    plans[0].survey()
    agents = backups.pair_agents(chosen, plans[0].inventory["agents"])
    say("\n".join(_line(chosen[part]) for part in [*(AGENT + old for old in agents.values()), VAULT] if part in chosen))
    confirm(f"replace the data of {', '.join(agents)}, and the secrets, with those backups", arguments.yes)

    with site.lock():
        if repository.stdin and not site.recovery_key_file.exists():  # So that it opens the next backups too.
            replace(site.recovery_key_file, repository.stdin)
        plans = providers.up(site, plans)
        play.converge(site, "--tags=vault,secrets,ops,watchdog")
        for host, old in agents.items():
            snapshot, release = chosen[AGENT + old], next(p for p in plans if p.host == host).programs["hermes"]
            options = f"--bytes={snapshot.size}", f"--hermes={hermes.describe(release)['version']}"
            with step(f"Unpack and check {host}'s data"), repository.dump(snapshot) as content:
                ssh.ask(site, host, "hermes-host", "volume", "stage", *options, stdin=content)
        back_up(site, "--why=before-restore")
        with step("Put it in place"):
            secrets = secrets or _from_outside_vault(site, plans[0], manifest.get("id"))
            vault.perform(site, "load", "secrets", _renamed(secrets, agents, manifest.get("hosts", [])))
            for host in agents:
                ssh.ask(site, host, "hermes-host", "volume", "commit")
            for host in site.hosts():
                ssh.ask(site, host, "hermes-host", "sync", "--report")
        _write(site.state / "restored", files)
        play.converge(site)
        backups.send_site(site, plans)
        with suppress(Problem):  # The last may have been of damaged data. How this one goes is the checks' to say.
            back_up(site)
        lifecycle.await_health(site, plans)
    print(f"Restored. What was replaced is in `{site.command('backup list')}`, as before-restore.")
    if any(not (file := site.folder / name).is_file() or file.read_bytes() != data for name, data in files.items()):
        print(f"The site keeps its own settings. The backup's differ, and are in {site.state / 'restored'}")
    return 0


def _repository(site: Site, location: str | None) -> Repository:
    if not location and site.hosts():
        return backups.on_ops_host(site)
    if not (place := location or backups.left_behind(site)):
        if site.recovery_key_file.exists():
            raise Problem(f"the site has no hosts. Run `{site.command('up')}` first, or give --repository.")
        raise Problem("this machine has no backups of a site in that folder. Say where they are, with --repository.")
    ours = not location and site.recovery_key_file.exists() and Path(place).name.startswith(site.id)
    return backups.from_here(str(place), site.recovery_key() if ours else backups.typed_key(site))


def _read(repository: Repository, snapshot: Snapshot | None) -> tuple[dict[str, Any], dict[str, bytes]]:
    if not snapshot:
        return {}, {}
    with repository.dump(snapshot) as content:
        return archive.read_small(content)


def _write(folder: Path, files: dict[str, bytes]) -> None:
    for name in sorted(files, key="hosts.yml".__eq__):  # That one makes it a site.
        replace(within(folder, name), files[name], 0o755 if files[name].startswith(b"#!") else 0o644)


def _from_outside_vault(site: Site, plan: Plan, old_id: str | None) -> Secrets:
    """Your own Vault has them still, under the id that the site had."""
    if site.hosts("vault_servers") or old_id in (None, site.id):
        return {}
    with outside_vault.as_operator(outside_vault.place(site, plan.shared.values, old_id)) as session:
        return session.dump()


def _renamed(secrets: Secrets, agents: dict[str, str], old_hosts: list[str]) -> Secrets:
    """The services' own tokens stay as they are. Those of the router's other clients come back."""
    found, names = {}, {old: new for new, old in agents.items()}
    for path, fields in secrets.items():
        match path.split("/"):
            case ["agents", old, *rest]:
                found["/".join(["agents", names.get(old, old), *rest])] = fields
            case ["tokens", service, client] if service != "metrics":
                if service == "router" and "." not in client and client not in (*old_hosts, *names, ADMIN):
                    found[path] = fields
            case _:
                found[path] = fields
    return found


def _line(snapshot: Snapshot) -> str:
    moment = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(snapshot.time))
    notes = ", ".join(tag for tag in snapshot.tags if not tag.startswith("life-")) or "not proved"
    return f"{snapshot.id}  {moment}  {snapshot.part:16} {snapshot.size / 1e6:8.1f} MB  {notes}"
