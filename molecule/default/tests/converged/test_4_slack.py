"""The unpatched Hermes and the real starter model, behind a stand-in Slack and the API server."""

import json
import re

import pytest

from hermesctl.settings.platforms import PLATFORMS
from tests.routers import chat, post
from tests.sites import REAL_MODEL, eventually
from tests.standins.internet import reachable
from tests.standins.slack import ADMIN, HOME, STRANGER, TOKENS, USER, Slack

API_KEY = "0123456789abcdef0123"


@pytest.fixture(scope="module")
def slack(site):
    with reachable(site, Slack()) as server:
        site.configure(hermes_agent_platforms={"slack": server.settings(), "api_server": None})
        site("up")
        assert "off, until `secret set SLACK_APP_TOKEN` and" in site.checks()["hermes", "slack"]["detail"]
        assert "xoxb-" in site.refusal("secret", "set", "SLACK_BOT_TOKEN", stdin=TOKENS["SLACK_APP_TOKEN"])
        for name, value in {"API_SERVER_KEY": API_KEY, **TOKENS}.items():
            site.on("vault", f"vault kv put hermes/agents/hermes/{name} value=-", value)
        site.typed("./run secret set SLACK_BOT_TOKEN", stdin=TOKENS["SLACK_BOT_TOKEN"] + "\r\n")
        eventually(lambda: server.sockets and site.healthy())
        yield server
        site.configure()
        site("up")
        assert not server.sockets


def words(text):
    return re.findall(r"[A-Za-z]+", text)


def last_answer(site, source):
    """What the model said, by Hermes's own record. The starter's words can't be foretold."""
    sessions = map(json.loads, site.on("hermes", "hermes sessions export -").splitlines())
    rows = max((s for s in sessions if s["source"] == source), key=lambda session: session["started_at"])["messages"]
    return "".join([row["content"] or "" for row in rows if row["role"] == "assistant"][-1:])


def test_a_listed_user_is_answered_in_the_thread_and_a_stranger_nowhere(site, slack):
    slack.direct(STRANGER, "Hello?")
    slack.mention(STRANGER, "Hello?")
    ignored = slack.slash(STRANGER, "status")
    thread = slack.mention(USER, "My cat is called Biscuit.")
    # Hermes marks a message once its turn is over. The thread's first post may only say that it is still at work.
    eventually(lambda: slack.reactions[thread] - {"eyes"} or ignored, REAL_MODEL)
    assert (ignored, slack.reactions[thread]) == ([], {"white_check_mark"})
    assert words(last_answer(site, "slack")) in map(words, slack.said(thread_ts=thread))
    assert {post.get("thread_ts") for post in slack.posts if post["channel"] != HOME} == {thread}
    assert "missing_scope" not in dict(slack.refused).values()


def test_the_starters_memory_costs_no_call_to_the_model(site, slack, router):
    assert "Biscuit" in eventually(lambda: site.recall("What is my cat called?"))
    metrics = site.on(
        "gpu", f"curl -sH @- {router[0].removesuffix('/v1')}/metrics", f"Authorization: Bearer {router[1]}"
    )
    assert ('client="hermes"' in metrics, 'client="hermes.memory"' in metrics) == (True, False)


def test_only_an_admin_operates_and_each_request_is_logged(site, slack):
    gateway = site.pid("hermes", "hermes-gateway")
    for command in "restart", "brain use large", "errors":
        assert "Only an admin" in slack.operate(USER, command)
    assert "admin-only" in slack.operate(USER, "model other")
    assert "no jobs" in slack.operate(ADMIN, "jobs")
    assert "$(id)" in slack.operate(ADMIN, "brain use $(id)")
    assert site.pid("hermes", "hermes-gateway") == gateway
    log = [json.loads(line) for line in site.on("hermes", "journalctl -qo cat -t hermes-operate").splitlines()]
    assert [(entry["user"], entry["verb"], entry["allowed"]) for entry in (log[0], log[3])] == [
        (USER, "restart", False),
        (ADMIN, "jobs", True),
    ]
    as_shell = "runuser -u hermes-shell -- curl -s --unix-socket /run/hermes-operate.sock http://x; echo $?"
    assert site.on("hermes", as_shell) == "7"


def test_an_admin_sees_and_mends_a_stopped_brain(site, slack):
    site("brain", "pause")
    assert not site.on("gpu", "pgrep llama-server || true")
    site.on("gpu", "systemctl restart llm-router")  # Or the model would first read the last prompt.
    status = slack.operate(ADMIN, "status")
    assert ("Not healthy" in status, "FAIL  model: ai-default is no model" in status) == (True, True)
    assert "ai-default is quick (manual)" in slack.operate(ADMIN, "brain use quick")
    assert slack.operate(ADMIN, "status").startswith("Healthy.")


def test_status_knows_a_dropped_socket_which_comes_back_and_a_missing_scope(site, slack):
    slack.accepting, opened = False, slack.opened
    slack.drop()
    eventually(lambda: "not connected" in site.checks()["hermes", "slack"]["detail"])
    slack.accepting = True
    eventually(site.healthy)
    assert slack.opened > opened
    slack.scopes.remove("im:history")
    assert "lacks im:history" in site.checks()["hermes", "slack"]["detail"]
    site("drift")
    slack.scopes.add("im:history")


def test_the_api_server_wants_its_key(site, slack):
    url = f"http://{site.state['hosts']['hermes']['address']}:8742/v1/chat/completions"
    assert post(url, chat("Hello"), "wrong")[0] == 401
    answer = post(url, chat("What is my cat called?"), API_KEY)[1]["choices"][0]["message"]["content"]
    assert words(answer) == words(last_answer(site, "api_server")) != []


def test_a_restart_from_slack_leaves_no_drift(site, slack):
    gateway = site.pid("hermes", "hermes-gateway")
    assert "restarts" in slack.operate(ADMIN, "restart")
    eventually(lambda: site.pid("hermes", "hermes-gateway") not in (0, gateway) and site.healthy())
    site.on("hermes", "systemd-run -q --wait -u hermes-test echo ERROR about " + TOKENS["SLACK_BOT_TOKEN"])
    errors = slack.operate(ADMIN, "errors")
    assert ("ERROR about" in errors, TOKENS["SLACK_BOT_TOKEN"] in errors) == (True, False)
    site("drift")


def test_hermes_has_each_platforms_packages_and_reads_the_variables_that_we_set(slack, in_hermes):
    code = """
import json
from gateway.platform_registry import platform_registry as registry
from hermes_cli.plugins import discover_plugins
from tools import lazy_deps
discover_plugins()
print(json.dumps({
    entry.name: [entry.allowed_users_env, entry.cron_deliver_env_var, entry.required_env,
                 (feature := f"platform.{entry.name}") in lazy_deps.LAZY_DEPS and lazy_deps.feature_missing(feature)]
    for entry in registry.all_entries()
}))"""
    known = json.loads(in_hermes(code))
    for name in PLATFORMS.keys() - {"api_server", "signal"}:  # These two are built in, and not in the registry.
        users, home, required, missing = known[name]
        assert (users, home) == (f"{name.upper()}_ALLOWED_USERS", f"{name.upper()}_{PLATFORMS[name].home}")
        assert (name, set(required) - {*PLATFORMS[name].secrets, PLATFORMS[name].url}, missing or None) == (
            name,
            set(),
            None,
        )
