import os
from pathlib import Path

import pytest
import testinfra

from tests.sites import Operator

SITE = Path(__file__).parents[1] / "site"


@pytest.fixture(scope="session")
def site():
    clean = Operator(SITE)
    clean.env = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
    return clean


def host_fixture(name):
    @pytest.fixture(scope="session", name=name)
    def connect():
        # The site's own configuration shares its connections.
        return testinfra.get_host(f"ssh://{name}", ssh_config=str(SITE / ".state/ssh_config"), controlpersist=0)

    return connect


_vault, _gpu, _hermes = map(host_fixture, ["vault", "gpu", "hermes"])


@pytest.fixture(scope="session")
def router(site):
    """Its address, and a client's token."""
    return site.json("brain", "show")["url"], site("brain", "key", "tests").strip()


@pytest.fixture(scope="session")
def in_hermes(site):
    """Run Python in Hermes's own environment, as the gateway's user."""
    python = site.on(
        "hermes", "echo /opt/hermes-homelab/$(grep -o 'hermes-[0-9a-f]\\{12\\}' /etc/hermes-homelab/hermes.json)"
    )
    environment = "HERMES_HOME=/var/lib/hermes/home HERMES_MANAGED=test"
    return lambda code: site.on(
        "hermes", f"cd /; runuser -u hermes -- env {environment} {python}/bin/python -I -", code
    )
