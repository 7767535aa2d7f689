"""The settings of a standing agent: platforms, jobs, profiles and Fabric."""

from datetime import datetime

import pytest
import yaml
from croniter import croniter
from hypothesis import given
from hypothesis import strategies as st

from hermes_sidecars.agent.jobs import differences
from hermes_sidecars.errors import Problem
from hermesctl import play
from hermesctl.settings import egress, jobs, platforms
from hermesctl.site import Site

MODEL = 'brain_models: {a: {url: "http://box:8000/v1", model: a}}\n'
DAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


@pytest.fixture
def agent(tmp_path):
    def load(text):
        (site := Site(tmp_path)).create("local")
        site.settings_file.write_text(MODEL + text)
        return next(plan.agent for plan in play.plans(site) if plan.agent)

    return load


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("hermes_agent_platforms: {slak: {users: [U123]}}", 'Did you mean "slack"'),
        ("hermes_agent_platforms: {slack: }", "slack allows nobody"),
        ("hermes_agent_platforms: {slack: {users: ['@me']}}", "Copy member ID"),
        ("hermes_agent_platforms: {wecom: {users: ['*']}}", "one user's id"),
        ("hermes_agent_platforms: {slack: {users: [U123], home: '#general'}}", "a channel ID"),
        ("hermes_agent_platforms: {api_server: {users: [me]}}", "whoever has API_SERVER_KEY"),
        ("hermes_agent_secrets: [SLACK_ALLOW_ALL_USERS]", "List them there"),
        ("hermes_agent_timezone: Europe/Olso", 'Did you mean "Europe/Oslo"'),
        ("hermes_agent_jobs: {a: {schedule: 30m, prompt: x}}", r'a\.schedule is "30m"'),
        ("hermes_agent_jobs: {a: {schedule: '0 0 30 2 *', prompt: x}}", r"a\.schedule"),
        ("hermes_agent_jobs: {a: {schedule: 25:00, prompt: x}}", r'a\.schedule is "25:00"'),
        ("hermes_agent_jobs: {a: {schedule: every 1h, prompt: x, toolsets: [termnal]}}", 'mean "terminal"'),
        ("hermes_agent_jobs: {a: {schedule: every 1h, prompt: x, deliver: slack}}", r"a\.deliver"),
        ("hermes_agent_profiles: {../up: }", "a profile's name"),
        ("hermes_agent_profiles: {potter: }\nhermes_agent_kanban: {assignee: poter}", 'mean "potter"'),
        ("fabric_blocked_toolsets: [execute_code]", "no toolset"),
        ("hermes_agent_platforms: {matrix: {users: ['@a:b']}}", "needs a url"),
        ("egress_shell: ['a.org\\nhttp_access allow all']", r"egress_shell\[0\]"),
        ("egress_shell: [300.1.1.1]", "Write it like"),
        ("egress_search: google", "SearXNG"),
        ("github_repositories: {acme/docs: }", "needs github_app_id"),
        ("github_issues: {https://github.com/acme/docs: }", "OWNER/NAME"),
        ("hermes_agent_secrets: [GITHUB_PAT]", "the broker's alone"),
        ("splunk_url: https://splunk.lan:8089", "/services/mcp"),
        ("fabric_toolsets: [broker]", "Fabric doesn't get"),
        ("fabric_environment: {GITHUB_TOKEN: x}", "Fabric gets none"),
    ],
)
def test_a_wrong_setting_is_refused_by_name_and_line(agent, text, complaint):
    with pytest.raises(Problem, match=rf"all\.yml:\d: .*{complaint}"):
        agent(text)


def test_one_setting_brings_a_platforms_packages_secret_and_allowlist(agent):
    plain, found = agent(""), agent("hermes_agent_platforms: {telegram: {users: [0123, 45], admins: [6], home: -100}}")
    assert (plain.programs["hermes"], found.programs["hermes"]) == ("hermes", "hermes-chat")
    assert found.secrets == ["TELEGRAM_BOT_TOKEN"]
    assert platforms.environment(found.values, "") == {
        "TELEGRAM_ALLOWED_USERS": "0123,45,6",
        "TELEGRAM_HOME_CHANNEL": "-100",
    }


@pytest.mark.parametrize(
    ("text", "places"),
    [
        (" Example.org ", "example.org:80 example.org:443"),
        ("*.example.org:8443", ".example.org:8443"),
        ("https://nas.lan/12", "nas.lan:443"),
        ("http://10.0.0.5:8080/x?y", "10.0.0.5:8080"),
        ("192.168.1.9/24:22", "192.168.1.0/24:22"),
    ],
)
def test_a_place_is_read_as_people_write_it(text, places):
    assert " ".join(f"{place.host}:{place.port}" for place in egress.parse(text, (), "")) == places


def test_by_default_no_one_may_leave_the_site(agent):
    assert not any(egress.places(agent("").values).values())


def test_init_records_the_operators_time_zone(site, tmp_path):
    site.env["TZ"] = "Pacific/Auckland"
    site("init", "--site", tmp_path / "other")
    assert yaml.safe_load((tmp_path / "other/group_vars/all.yml").read_text())[jobs.ZONE] == "Pacific/Auckland"


@given(st.integers(0, 23), st.integers(0, 59), st.integers(0, 6), st.integers(0, 6))
def test_a_schedule_fires_when_it_says(hour, minute, one, other):
    first, last = sorted([one, other])
    days = DAYS[first] if first == last else f"{DAYS[first].upper()}-{DAYS[last]}"
    times = croniter(jobs.schedule(f" {minute}  {hour} * * {days}", ()), datetime(2027, 1, 3, 23, 59, 30))
    assert {times.get_next(datetime).weekday() for _ in range(7)} == set(range(first, last + 1))
    assert jobs.schedule(f"{hour}:{minute:02}", ()) == f"{minute} {hour} * * *"
    assert jobs.schedule(f"Every {hour + 1} hours", ()) == f"every {60 * hour + 60}m"


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.booleans(), st.sampled_from("xy"))), st.sets(st.sampled_from("abc"))
)
def test_each_declared_job_ends_up_there_once_and_no_other_is_touched(there, names):
    def job(name, ours, prompt):
        return {"name": name, "prompt": prompt, "origin": {"declared": name} if ours else None}

    stored = {n: job(*row) | {"id": n, "schedule": {"display": ""}} for n, row in enumerate(there, 1)}
    theirs, declared = [job for job in stored.values() if not job["origin"]], {n: job(n, True, "x") for n in names}
    for name, number, fields in list(differences(declared, list(stored.values()))):
        before = stored.pop(number, {"id": name, "schedule": {"display": ""}})
        stored |= {before["id"]: before | fields} if fields else {}
    assert [job for job in stored.values() if not job["origin"]] == theirs
    assert sorted((job["name"], job["prompt"]) for job in stored.values() if job["origin"]) == [
        (n, "x") for n in sorted(names)
    ]
