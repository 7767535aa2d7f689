import os
import pydoc_data.topics
import shutil
from pathlib import Path

import pytest

from hermesctl import play
from hermesctl.site import Site
from tests.programs import small_model
from tests.sites import Operator

SITE = Path(__file__).parents[1] / "site"


@pytest.fixture(scope="session")
def site():
    clean = Operator(SITE)
    clean.env = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
    return clean


@pytest.fixture(scope="module")
def plan(site):
    """The GPU host's, under the settings as they stand."""
    return next(plan for plan in play.plans(Site(SITE)) if plan.host == "gpu")


@pytest.fixture(scope="session")
def shelf(tmp_path_factory):
    """A user's own folder of models, inside a private one, with a corpus."""
    folder = tmp_path_factory.mktemp("private") / "shelf"
    shutil.copytree(small_model(), folder / "SmolLM2-135M-Instruct")
    (folder / "corpus.txt").write_text(pydoc_data.topics.topics["types"][:6000])
    return folder
