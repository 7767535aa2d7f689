"""The outside services, through the real Hermes, the real proxy and the real Codex."""

import json
import time

from tests.documents import page
from tests.sites import eventually
from tests.standins.github import PAT

WIKI, LOGIN = "/var/lib/hermes/wiki", "/var/lib/hermes/codex/auth.json"
SEARCH = "mcp__splunk__run_query", {}


def test_the_wiki_goes_from_a_fetched_page_through_lint_to_a_signed_draft_and_an_issue(site, world):
    raw = "raw/articles/hot-kilns.md"
    pages = {"kiln": page("Kiln", "Reaches 1300 degrees. [[oven]]", "2099-01-01", sources=f"[{raw}]")}
    pages["oven"] = page("Oven", "A cool [[kiln]].", "2099-01-01")
    change = {"repository": "acme/docs", "title": "Say how hot", "sources": [raw]}
    found, fetched, _, _, _, linted, read, _, _ = site.results(
        world.model,
        ("web_search", {"query": "kilns"}),
        ("mcp__broker__web_fetch", {"url": "http://pots.test/"}),
        ("mcp__broker__wiki_ingest", {"url": "http://pots.test/", "title": "Hot kilns"}),
        *(("write_file", {"path": f"{WIKI}/entities/{name}.md", "content": text}) for name, text in pages.items()),
        ("terminal", {"command": f"echo '[[kiln]] [[oven]]' >> {WIKI}/index.md; hermes-wiki lint"}),
        ("mcp__broker__github_read", {"repository": "acme/docs", "path": "docs/kiln.md"}),
        (
            "mcp__broker__github_open_pull_request",
            change | {"summary": f"See {PAT}", "files": {"docs/kiln.md": "1300."}},
        ),
        ("mcp__broker__github_file_issue", change | {"body": "Please look."}),
    )
    assert (found["data"]["web"][0]["title"], fetched["text"][:7], read["result"]) == (
        "Kilns",
        "# Kilns",
        "Kilns are warm.\n",
    )
    assert (linted["exit_code"], "2 pages, and no findings" in linted["output"]) == (0, True)
    docs = world.github.repositories["acme/docs"]
    ((pull,), (issue,)) = docs.pulls, docs.issues
    assert docs.commits[docs.refs[pull["head"]]] == {"files": {"docs/kiln.md": "1300."}, "signed": True}
    assert (pull["draft"], "See [REDACTED]" in pull["body"], "- http://pots.test/" in pull["body"]) == (
        True,
        True,
        True,
    )
    assert world.github.items == {issue["node_id"]: "o1"}
    audit = site.on("hermes", "cat /var/lib/hermes/broker/audit.jsonl")
    assert [(entry["tool"], entry["event"]) for entry in map(json.loads, audit.splitlines())][-4:] == [
        (f"github_{tool}", event) for tool in ("open_pull_request", "file_issue") for event in ("asked", "done")
    ]
    assert PAT not in audit + site.on("hermes", "cat /var/lib/hermes/home/.env")
    assert "warning: no rule stops the App merging" in site.checks()["hermes", "github"]["detail"]


def test_splunk_is_queried_across_a_renewal_and_what_it_says_stays_private(site, world):
    leak = {
        "repository": "acme/docs",
        "title": "News",
        "body": world.splunk.EVENT.title(),
        "sources": ["https://a.test"],
    }
    said, refused = site.results(world.model, SEARCH, ("mcp__broker__github_file_issue", leak))
    assert (said["result"], "guardrail on private material" in refused["error"]) == (world.splunk.EVENT, True)

    def days_pass(days):
        record = json.loads(site.on("vault", "vault kv get -field=value hermes/ops/splunk/record"))
        aged = json.dumps(record | {"minted": time.time() - days * 86400})
        site.on("vault", "vault kv put hermes/ops/splunk/record value=-; systemctl start hermes-splunk", aged)
        site.on("hermes", "hermes-host sync")

    days_pass(61)
    days_pass(2)
    assert site.results(world.model, SEARCH)[0]["result"] == world.splunk.EVENT
    first, second = world.splunk.used
    assert (first != second, list(world.splunk.tokens.values())[1:]) == (True, [second])
    assert "88 days left" in site.checks()["vault", "splunk-token"]["detail"]


def test_codex_gets_a_redacted_question_no_way_to_read_files_and_a_cap(site, world):
    question = "mcp__broker__ask_codex", {"question": f"Why does {PAT} race?"}
    answered, capped = site.results(world.model, question, question)
    assert (answered["answer"], "guardrail on the daily cap" in capped["error"]) == ("Use a lock.", True)
    (request,) = world.openai.requests
    assert "Why does [REDACTED] race?" in json.dumps(request)
    assert not [name for name in ("exec_command", "shell", "view_image") if f'"name": "{name}"' in json.dumps(request)]


def test_a_converge_adds_context7s_key_keeps_codexs_login_and_mints_nothing(site, world):
    lookup, minted = ("mcp__context7__query_docs", {}), world.splunk.minted
    assert site.results(world.model, lookup)[0]["result"] == "docs, with no key"
    site.on("hermes", f"echo refreshed > {LOGIN}")
    site("secret", "set", "CONTEXT7_API_KEY", stdin=world.context7.KEY)
    site("up")
    assert site.results(world.model, lookup)[0]["result"] == "docs, with a key"
    assert (site.on("hermes", f"cat {LOGIN}"), world.splunk.minted) == ("refreshed", minted)
    eventually(site.healthy)
