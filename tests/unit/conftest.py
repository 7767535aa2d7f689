import hypothesis
import pytest

from hermesctl.site import Site
from tests.sites import Operator

hypothesis.settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis.settings.load_profile("quick")


@pytest.fixture
def site(tmp_path):
    """A new site with no hosts, and a cache of its own."""
    operator = Operator(tmp_path / "my site", env={"XDG_CACHE_HOME": str(tmp_path / "cache")})
    Site(operator.folder).create("local")
    return operator
