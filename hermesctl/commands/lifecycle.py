"""init, check, up, down, destroy."""

from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor

from hermes_sidecars.errors import Problem
from hermesctl import backups, play, providers
from hermesctl.commands import health
from hermesctl.groups import GROUPS
from hermesctl.progress import confirm
from hermesctl.site import Site
lazy from hermesctl import model_server
lazy from hermesctl.settings.brain import Brain
lazy from hermesctl.settings.plan import Plan


def init(site: Site, arguments: Namespace) -> None:
    if site.exists and arguments.model_url:
        raise Problem(f"{site.folder} is a site already. Add the server to its brain_models, or choose a new --site.")
    if site.exists:
        print(f"{site.folder} is a site already, and was left as it is.")
    elif arguments.model_url:
        site.create(arguments.provider, model_server.describe(arguments.model_url, arguments.model, arguments.api_key))
    else:
        site.create(arguments.provider)
    print(f"Its settings are in {site.settings_file}. Next: {site.command('up')}")


def check(site: Site, _: Namespace) -> None:
    plans = play.plans(site)
    print(
        f"{site.folder} is valid: hosts {', '.join(p.host for p in plans)}; models {', '.join(plans[0].brain.models)}."
    )


def up(site: Site, arguments: Namespace) -> int:
    plans = play.plans(site)
    plans[0].survey()
    with site.lock():
        plans = providers.up(site, plans)
        if arguments.hosts_only:
            return 0
        changes = play.converge(site)
        await_health(site, plans)
    _summarize(site, plans[0].brain, plans[0].survey()["starter"], len(changes))
    return 0


def await_health(site: Site, plans: list[Plan]) -> None:
    with ThreadPoolExecutor() as pool:
        sending, checks = pool.submit(backups.send_site, site, plans), health.settled(site)
    if not all(check["ok"] for check in checks):
        health.show(checks)
        raise Problem("the site is configured, but not healthy")
    sending.result()


def down(site: Site, _: Namespace) -> None:
    with site.lock():
        providers.down(site)
    print(f"Stopped. To start again: {site.command('up')}")


def destroy(site: Site, arguments: Namespace) -> None:
    loss = (
        "and delete the agent's memory and Vault's secrets, but not their backups"
        if arguments.data
        else "but keep their data"
    )
    confirm(f"remove {arguments.host or 'the hosts'} of {site.folder}, {loss}", arguments.yes)
    with site.lock():
        providers.destroy(site, arguments.data, arguments.purge, arguments.host)
    print("Removed." if arguments.data else f"Done. The data is kept, and comes back with: {site.command('up')}")


def _summarize(site: Site, brain: Brain, starter: bool, changes: int) -> None:
    print(f"\nHermes is up and healthy. {f'{changes} changes were' if changes else 'No change was'} needed.\n")
    for name, host in site.hosts().items():
        print(f"  {name:10} {host['address']:15} {', '.join(GROUPS[g].job for g in host['groups'] if GROUPS[g].job)}")
    print()
    for served in brain.served():
        print(f"  {served.name:10} {served.source.folder if served.survey.on_transformers else served.gguf}")
    for remote in brain.remote:
        print(f"  {remote.name:10} {remote.fields['model']} at {remote.url.geturl()}")
    print(f"\n  ai-default is {', '.join(f'{phase.model} from {phase.at}' for phase in brain.schedule)} UTC.")
    if starter:
        print("  This is a starter brain: small enough for any CPU, and given few tools. For a capable one,")
        print(f"  set brain_models in {site.settings_file}")
    print("\nNext:")
    for words in [*(["gate"] if brain.served() else []), 'ask "Who are you?"', "chat", "status", "backup key"]:
        print(f"  {site.command(words)}")
