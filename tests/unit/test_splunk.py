"""The life of Splunk's token, against both releases of a stand-in."""

import pytest

from hermes_sidecars.errors import Problem
from hermes_sidecars.splunk import PASSWORD, TOKEN, renewal
from tests.standins.services import ADMIN_PASSWORD, Splunk


class Vault(dict):
    read, writes_left = dict.get, 1000

    def write(self, path, value):
        self.writes_left -= 1
        if self.writes_left < 0:
            raise Problem("Vault is sealed")
        self[path] = value


@pytest.fixture(params=[1, 2])
def splunk(request):
    with Splunk(request.param) as server:
        config = {"url": f"{server.root}/services/mcp", "ca": True, "user": "agent", "admin": "admin"}
        server.vault = Vault({PASSWORD: ADMIN_PASSWORD})
        server.on_day = lambda day: renewal.renew(server.vault, config, (20_000 + day) * renewal.DAY)
        yield server


def test_a_token_is_minted_once_renewed_early_and_the_old_one_revoked_later(splunk):
    counts = []
    for day in 0, 0, 59, 61, 61.5, 63:
        splunk.on_day(day)
        counts.append((splunk.minted, len(splunk.tokens) - 1))
    assert counts == [(1, 1), (1, 1), (1, 1), (2, 2), (2, 2), (2, 1)]
    assert list(splunk.tokens.values()) == ["someone's own", splunk.vault[TOKEN]]


def test_only_a_refusal_makes_a_new_one_and_none_pile_up(splunk):
    splunk.on_day(0)
    splunk.down = True
    with pytest.raises(Problem, match="503"):
        splunk.on_day(1)
    assert splunk.minted == 1
    splunk.down, splunk.may_execute = False, False
    for _ in range(3):
        with pytest.raises(Problem, match="mcp_tool_execute"):
            splunk.on_day(1)
    assert len(splunk.tokens) == 2


@pytest.mark.parametrize("writes", range(3))
def test_a_renewal_cut_short_leaves_no_stray(splunk, writes):
    splunk.vault.writes_left = writes
    with pytest.raises(Problem, match="sealed"):
        splunk.on_day(0)
    splunk.vault.writes_left = 1000
    for day in 0, 2:
        splunk.on_day(day)
    assert list(splunk.tokens.values()) == ["someone's own", splunk.vault[TOKEN]]
