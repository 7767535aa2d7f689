"""The router's and the bake-off's pure parts."""

from datetime import UTC, datetime, timedelta, timezone

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from fieldkit_mcp.trace import AgentRun, ToolCall
from hermes_sidecars import bakeoff
from hermes_sidecars.router.guardrails import Guardrails
from hermes_sidecars.router.schedule import Phase, current
from hermesctl.settings.defaults import SAMPLING
from tests.sites import ROOT

SUITE = yaml.safe_load((ROOT / "files/bakeoff.yml").read_text())
numbers = st.none() | st.floats(-10, 1e7) | st.integers(-10, 10**7)


@given(st.sets(st.integers(0, 1439), min_size=1, max_size=6), st.integers(0, 1439), st.integers(-12, 12))
def test_the_wanted_phase_is_the_one_that_began_most_recently_in_any_time_zone(starts, minute, zone):
    schedule = [Phase(f"{start // 60:02}:{start % 60:02}", str(start)) for start in starts]
    now = (datetime(2027, 3, 28, tzinfo=UTC) + timedelta(minutes=minute)).astimezone(timezone(timedelta(hours=zone)))
    assert int(current(schedule, now).model) == min(starts, key=lambda start: (minute - start) % 1440)


@given(
    st.dictionaries(
        st.sampled_from(["temperature", "top_p", "max_tokens", "max_completion_tokens", "n_predict"]), numbers
    )
)
def test_guardrails_hold_whatever_the_client_asks(asked):
    evasion = {"chat_template_kwargs": {"enable_thinking": False, "x": 1}, "reasoning_effort": "none", "think": False}
    guardrails = Guardrails(True, 4096, SAMPLING)
    body = guardrails.apply({"messages": [], **evasion, **asked})
    assert body.keys() == {"messages", "chat_template_kwargs", "temperature", "top_p", "max_tokens"}
    assert body["chat_template_kwargs"] == {"enable_thinking": True, "x": 1}
    assert 0.3 <= body["temperature"] <= 1.0
    assert 1 <= body["max_tokens"] <= 4096
    assert guardrails.apply(body) == body


def test_a_value_within_bounds_is_the_clients():
    body = Guardrails(True, 4096, SAMPLING).apply({"prompt": "", "temperature": 0.4, "max_completion_tokens": 7})
    assert (body["temperature"], body["max_tokens"]) == (0.4, 7)


def attempts(correct, seconds=1.0, malformed=0):
    bad = AgentRun((ToolCall("x", "format_error", ""),), "")
    return [bakeoff.Attempt(n < correct, seconds, bad if n >= 24 - malformed else AgentRun((), "")) for n in range(24)]


@pytest.mark.parametrize(
    ("challenger", "winner"),
    [
        (attempts(12), "incumbent"),
        (attempts(14), "incumbent"),
        (attempts(12, seconds=0.95), "incumbent"),
        (attempts(11, seconds=0.1), "incumbent"),
        (attempts(12, seconds=0.1, malformed=1), "incumbent"),
        (attempts(18, seconds=9.0), "challenger"),
        (attempts(12, seconds=0.5), "challenger"),
    ],
)
def test_correctness_comes_before_speed_and_noise_keeps_the_incumbent(challenger, winner):
    assert bakeoff.winner({"challenger": challenger, "incumbent": attempts(12)}, "incumbent") == winner


@pytest.mark.parametrize(
    ("name", "arguments", "correct", "well_formed"),
    [
        ("restart_service", '{"host": "web1", "service": "nginx"}', True, True),
        ("restart_service", '{"host": "web2", "service": "nginx"}', False, True),
        ("restart_service", '{"host": "web1"}', False, False),
        ("restart_service", '{"host": 1, "service": "nginx"}', False, False),
        ("restart_service", '{"host": "web1", "serv', False, False),
        ("reboot", "{}", False, False),
    ],
)
def test_a_wrong_call_is_told_from_a_malformed_one(name, arguments, correct, well_formed):
    message = {"tool_calls": [{"function": {"name": name, "arguments": arguments}}]}
    attempt = bakeoff.grade(message, SUITE["tasks"][0], SUITE["tools"], 1)
    assert (attempt.correct, attempt.well_formed) == (correct, well_formed)


def test_every_task_expects_arguments_that_its_tools_have():
    for call in (call for task in SUITE["tasks"] for call in task.get("calls", [])):
        assert call["with"].keys() <= SUITE["tools"][call["tool"]]["parameters"]["properties"].keys()
