import os
import pydoc_data.topics
import shutil
from pathlib import Path

import pytest
import testinfra
from huggingface_hub import snapshot_download

from hermesctl import play
from hermesctl.site import Site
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
    python = "$(grep -o '/opt/.*/python' /var/lib/hermes/release.json)"
    environment = "HERMES_HOME=/var/lib/hermes/home HERMES_MANAGED=test"
    return lambda code: site.on("hermes", f"cd /; runuser -u hermes -- env {environment} {python} -I -", code)


@pytest.fixture(scope="module")
def plan(site):
    """The GPU host's, under the settings as they stand."""
    return next(plan for plan in play.plans(Site(SITE)) if plan.host == "gpu")


@pytest.fixture(scope="session")
def shelf(tmp_path_factory):
    """A user's own folder of models, inside a private one, with a corpus."""
    folder = tmp_path_factory.mktemp("private") / "shelf"
    shutil.copytree(snapshot_download("HuggingFaceTB/SmolLM2-135M-Instruct"), folder / "SmolLM2-135M-Instruct")
    (folder / "corpus.txt").write_text(pydoc_data.topics.topics["types"][:6000])
    return folder
