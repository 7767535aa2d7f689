"""The broker's guardrails, against a stand-in GitHub."""

import asyncio
import base64
import json
import time

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from hermes_sidecars.broker.caps import Caps
from hermes_sidecars.broker.github import api, issues, pulls
from hermes_sidecars.broker.privacy import Privacy
from hermes_sidecars.broker.redaction import Secrets
from hermes_sidecars.errors import Problem
from tests.documents import source, write
from tests.standins.github import APP_ID, APP_KEY, PAT, GitHub

FOREIGN_KEY = "\n".join([APP_KEY.splitlines()[0], "c29tZW9uZSBlbHNlJ3M=", APP_KEY.splitlines()[-1], ""])
NOTE = "Our glaze is fired twice, with a pinch of cobalt from the cellar."
CHANGE = {
    "repository": "Acme/Docs",
    "title": "Say how hot kilns get",
    "summary": "They are more than warm.",
    "files": {"docs/kiln.md": "Kilns reach 1300 degrees.\n"},
    "sources": ["raw/articles/web.md"],
}
ISSUE = {
    "repository": "acme/docs",
    "title": "The kiln page is wrong",
    "body": "It says warm.",
    "sources": ["https://a.test/"],
}


@pytest.fixture
def github(tmp_path):
    """Each call is made by a broker that has just started."""
    files = {"raw/articles/web.md": source("Hot.").replace(": x", ": https://pots.test/hot")}
    files["raw/articles/note.md"] = source(NOTE).replace(": x", ": ''")
    write(
        tmp_path, files | {"secrets": json.dumps({"GITHUB_APP_KEY": APP_KEY, "GITHUB_PAT": PAT, "MINE": "hunter2!x"})}
    )

    def started():
        secrets, allowed = (
            Secrets(tmp_path / "secrets"),
            {"paths": ["docs"], "daily": 2, "project": 4, "status": "todo"},
        )
        guards = secrets, Caps(tmp_path / "caps"), Privacy(tmp_path, tmp_path / "private")
        return api.GitHub(secrets, APP_ID, None, server.root), dict.fromkeys(server.repositories, allowed), *guards

    with GitHub() as server:
        server.docs, server.started = server.repositories["acme/docs"], started
        server.propose = lambda **more: asyncio.run(pulls.Docs(*started()).github_open_pull_request(**CHANGE | more))
        server.read = lambda *where: asyncio.run(pulls.Docs(*started()).github_read(*where))
        server.file = lambda **more: asyncio.run(issues.Issues(*started()).github_file_issue(**ISSUE | more))
        yield server


def test_a_draft_is_signed_credited_redacted_and_leaves_main_alone(github):
    text = (
        f"Use hunter2!x or {base64.b64encode(b'hunter2!x').decode()}, AKIA{'A' * 16}, ghp_{'b' * 36}\n{FOREIGN_KEY}ok"
    )
    github.propose(files={"docs/kiln.md": text}, summary="Fixes #1, @someone")
    (pull,) = github.docs.pulls
    assert (pull["draft"], github.docs.commits[github.docs.refs[pull["head"]]]["signed"]) == (True, True)
    assert github.docs.files(pull["head"])["docs/kiln.md"].replace("[REDACTED]", "_") == "Use _ or _, _, _\n_\nok"
    assert "- https://pots.test/hot" in pull["body"]
    assert ("Fixes #" in pull["body"], "@someone" in pull["body"], github.docs.refs["main"]) == (False, False, "first")


@pytest.mark.parametrize(
    ("change", "guardrail"),
    [
        ({"repository": "acme/other"}, "repositories"),
        ({"files": {"docs/../.github/x.md": "x"}}, "paths"),
        ({"files": {"docs-old/x.md": "x"}}, "paths"),
        ({"files": {"docs/conf.py": "x"}}, "paths"),
        ({"files": {f"docs/{n}.md": "x" for n in range(6)}}, "focus"),
        ({"files": {}}, "focus"),
        ({"files": {"docs/kiln.md": "Kilns are warm.\n"}}, "duplicates"),
        ({"sources": []}, "attribution"),
        ({"sources": ["my memory"]}, "attribution"),
        ({"sources": ["raw/articles/note.md"]}, "private material"),
        ({"files": {"docs/a.md": "It is FIRED twice\nwith a *pinch* of salt"}}, "private material"),
        ({"summary": NOTE}, "private material"),
    ],
)
def test_a_refusal_names_its_guardrail_and_writes_nothing(github, change, guardrail):
    with pytest.raises(Problem, match=f"guardrail on {guardrail}:"):
        github.propose(**change)
    assert (github.docs.pulls, list(github.docs.refs)) == ([], ["main"])


def test_what_was_read_in_a_private_repository_may_go_only_to_a_private_one(github):
    assert github.read("acme/docs", "docs") == "docs/kiln.md"
    with pytest.raises(Problem, match="not among the paths"):
        github.read("acme/inner", "x")
    plan = github.read("acme/inner", "docs/plan.md")
    for publish in lambda: github.propose(summary=plan), lambda: github.file(body=plan):
        with pytest.raises(Problem, match="private material"):
            publish()
    assert "inner/pull/1" in github.propose(repository="acme/inner", summary=plan, sources=["raw/articles/note.md"]).url


def test_duplicates_are_found_on_any_page_and_the_cap_survives_restarts(github):
    github.docs.pulls += [{"title": f"Theirs {n}", "body": None, "state": "open"} for n in range(5)]
    assert github.propose().url == github.propose(title="In other words").url
    for change in {"title": "Another", "files": {"docs/kiln.md": "x"}}, {"files": {"docs/b.md": "x"}}:
        with pytest.raises(Problem, match=r"duplicates: .*pull/6"):
            github.propose(**change)
    github.propose(title="Second", files={"docs/b.md": "x"})
    with pytest.raises(Problem, match="daily cap"):
        github.propose(title="Third", files={"docs/c.md": "x"})


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("step", ["POST /repos/acme/docs/git/refs", "createCommit", "POST /repos/acme/docs/pulls"])
def test_a_pull_request_that_failed_half_way_is_finished_and_never_doubled(github, step, when):
    github.faults = [(step, when, web.Response(status=502))]
    with pytest.raises(Problem, match="safe to repeat"):
        github.propose()
    github.propose()
    assert (len(github.docs.pulls), len(github.docs.commits)) == (1, 2)


@pytest.mark.parametrize("when", ["before", "after"])
@pytest.mark.parametrize("step", ["POST /repos/acme/docs/issues", "addProjectV2Item", "updateProjectV2Item"])
def test_so_is_an_issue(github, step, when):
    github.faults = [
        (step, when, web.json_response({"errors": [{"message": "Oops"}]}, status=502 if "/" in step else 200))
    ]
    with pytest.raises(Problem, match="Oops"):
        github.file()
    url = github.file().url
    assert (len(github.docs.issues), github.items) == (1, {url: "o1"})
    with pytest.raises(Problem, match="duplicates"):
        github.file(title="the KILN page is wrong!", body="Again.")


def test_limits_are_waited_out_or_told_and_an_expired_token_is_replaced(github):
    spent = {"x-ratelimit-remaining": "0", "x-ratelimit-reset": str(int(time.time()) + 1800)}
    limited = {"errors": [{"type": "RATE_LIMITED", "message": "API rate limit exceeded"}]}
    github.faults = [
        ("GET /repos/acme/docs/pulls", "before", web.Response(status=429, headers={"retry-after": "0"})),
        ("git/refs", "before", web.Response(status=401)),
        ("createCommit", "before", web.json_response(limited, headers=spent)),
    ]
    with pytest.raises(Problem, match=r"same call in 3\d minutes"):
        github.propose()
    assert (github.faults, len(github.tokens)) == ([], 2)


def test_health_warns_until_a_rule_that_the_app_cannot_bypass_wants_an_approval(github):
    def warned():
        return "warning" in asyncio.run(api.health(github.started()[0], ["acme/docs"], {}))["detail"]

    assert warned()
    github.docs.rules = [
        {"type": "pull_request", "ruleset_id": 1, "parameters": {"required_approving_review_count": 1}}
    ]
    assert not warned()
    github.bypass = "always"
    assert warned()


@given(st.text(min_size=12, alphabet="abcXYZ019+/=-_ \"'").filter(lambda s: len(s.strip()) > 5), st.text(), st.text())
def test_no_secret_of_the_sites_survives_redaction(tmp_path_factory, secret, before, after):
    file = write(tmp_path_factory.mktemp("broker"), {"secrets": json.dumps({"A": secret})}) / "secrets"
    assert secret not in Secrets(file).redact(before + secret + after)
    assert Secrets(file).redact(prose := "Hash 0123456789abcdef0123456789abcdef at 1.1.1.1.\n") == prose


@pytest.mark.parametrize(("days", "ok"), [(30, True), (3, False)])
def test_health_fails_a_week_before_the_pat_expires(github, days, ok):
    github.expiry = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(time.time() + days * 86400))
    assert asyncio.run(api.health(github.started()[0], [], {"acme/docs": {}}))["ok"] == ok
