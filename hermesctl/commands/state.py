"""state seal, state open: carry a site's id, keys and hosts to another operator, through git."""

import json
import sys
from argparse import Namespace

from ansible.errors import AnsibleError
from ansible.parsing.vault import VaultLib, VaultSecret

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import read_json, replace
from hermesctl import ssh
from hermesctl.commands.secrets import typed
from hermesctl.site import Site

SEALED = ".state.sealed"
FILES = "id_ed25519", "site.json", "recovery-key"
SHORTEST = 16


def seal(site: Site, _: Namespace) -> None:
    site.host_in("agents")
    if len(passphrase := typed("Passphrase")) < SHORTEST:
        raise Problem(f"this guards root on every host, and will lie in git. Use at least {SHORTEST} characters.")
    if sys.stdin.isatty() and typed("Again") != passphrase:
        raise Problem("the two differ")
    content = json.dumps({name: (site.state / name).read_text() for name in FILES if (site.state / name).exists()})
    replace(site.folder / SEALED, VaultLib().encrypt(content, VaultSecret(passphrase.encode())).decode(), 0o644)
    print(f"Commit {site.folder / SEALED}. In another clone, run: {site.command('state open')}")


def open_(site: Site, _: Namespace) -> None:
    sealed = (site.folder / SEALED).read_bytes()
    try:
        files = json.loads(VaultLib([("default", VaultSecret(typed("Passphrase").encode()))]).decrypt(sealed))
    except AnsibleError:
        raise Problem(f"that passphrase doesn't open {site.folder / SEALED}") from None
    with site.lock():
        here = read_json(site.state / "site.json", {})
        if here.get("hosts") and here["id"] != json.loads(files["site.json"])["id"]:
            raise Problem(f"{site.state} is another site's, which has hosts. Move it away first.")
        for name in files.keys() & FILES:
            replace(site.state / name, files[name])
        opened = Site(site.folder)
        opened.record_hosts(opened.hosts())
        ssh.configure(opened)
    print(f"This clone can now run the site. Next: {site.command('status')}")
