"""For every suite that has a site with guests. Molecule's brings its own `site`."""

import pytest
import testinfra

from hermesctl import play
from hermesctl.local import provider
from hermesctl.site import Site
from tests.sites import USE_ONE_CORE, Operator


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    """New guests, which the suite's first `up` configures."""
    operator = Operator(tmp_path_factory.mktemp("my site"))
    operator("init")
    operator.configure(brain_models={"a": {"url": "http://127.0.0.1:9", "model": "a"}})
    try:
        operator.typed("./run up --hosts-only")
        operator.on("gpu", USE_ONE_CORE)
        yield operator
    finally:
        operator.remove()


def host_fixture(name):
    @pytest.fixture(scope="session", name=name)
    def connect(site):
        # The site's own configuration shares its connections.
        return testinfra.get_host(f"ssh://{name}", ssh_config=str(site.folder / ".state/ssh_config"), controlpersist=0)

    return connect


_vault, _gpu, _hermes = map(host_fixture, ["vault", "gpu", "hermes"])


@pytest.fixture(scope="session")
def router(site):
    """Its address, and a client's token."""
    return site.json("brain", "show")["url"], site("brain", "key", "tests").strip()


@pytest.fixture(scope="session")
def in_hermes(site):
    """Run Python in Hermes's own environment, as the gateway's user."""
    python = "$(grep -o '/opt/.*/python' /var/lib/hermes/release.json)"
    environment = "HERMES_HOME=/var/lib/hermes/home HERMES_MANAGED=test"
    return lambda code: site.on("hermes", f"cd /; runuser -u hermes -- env {environment} {python} -I -", code)


@pytest.fixture(scope="session")
def granite(tmp_path_factory):
    """The starter model as a GGUF, out of this machine's own store."""
    (site := Operator(tmp_path_factory.mktemp("starter")))("init")
    plan = next(plan for plan in play.plans(Site(site.folder)) if plan.host == "gpu")
    provider.as_root("stock", **plan.order)
    return plan.brain.models["quick"].gguf
