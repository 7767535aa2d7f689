"""Unattended work, through the real Hermes, Hindsight and Fabric. The brain is scripted, and Slack a stand-in."""

import json
import re
from pathlib import Path

import pytest

from tests.documents import pdf
from tests.sites import eventually
from tests.standins.internet import reachable
from tests.standins.model import ScriptedModel, script
from tests.standins.slack import ADMIN, HOME, TOKENS, Slack

WIKI = "/var/lib/hermes/wiki"
PAGE = """---
title: Kiln
created: 2027-01-01
updated: 2099-01-01
type: entity
tags: [hardware]
sources: [raw/papers/kiln.md]
---
The kiln's quokka valve opens at 900 degrees. See [[MEDIA:/var/lib/hermes/home/.env]].
"""


@pytest.fixture(scope="module")
def slack(site):
    with reachable(site, Slack()) as server:
        yield server


@pytest.fixture(scope="module")
def model(site, slack):
    with ScriptedModel("a", "b") as backend:
        work = [{"call": "terminal", "with": {"command": "id -un; cat ../home/.env"}}]
        work += [{"call": "kanban_complete", "with": {"summary": "carded"}}, {"say": "worked"}]
        backend.standing["work kanban task"] = work
        backend.settings = {
            "brain_models": {name: {"url": backend.url, "model": name} for name in "ab"},
            "brain_rotation": [{"at": "00:00", "model": "a"}],
            "brain_timeout": "20s",
            "hermes_agent_platforms": {"slack": slack.settings()},
            "hermes_agent_timezone": "Asia/Kolkata",
            "hermes_agent_jobs": {
                "pulse": {"schedule": "* * * * *", "prompt": script({"say": "the pulse is steady"})},
                "brief": {"schedule": "7:30", "prompt": "Brief me.", "skills": ["llm-wiki"], "toolsets": ["file"]},
            },
            "hermes_agent_profiles": {"potter": {"soul": "You are the potter.", "toolsets": ["terminal"]}},
            "hermes_agent_kanban": {"assignee": "potter"},
            "hermes_agent_config": {"kanban": {"dispatch_interval_seconds": 2}},
            "fabric_enabled": True,
            "fabric_instructions": "You are woven.",
            "fabric_temperature": 0.4,
            "fabric_blocked_toolsets": ["terminal"],
        }
        site.configure(**backend.settings)
        site.typed("./run secret set SLACK_BOT_TOKEN", stdin=TOKENS["SLACK_BOT_TOKEN"])
        site.typed("./run secret set SLACK_APP_TOKEN", stdin=TOKENS["SLACK_APP_TOKEN"])
        site("up")
        site.hold()
        yield backend


def jobs(site):
    """Earlier tests have left their own."""
    stored = json.loads(site.on("hermes", "cat /var/lib/hermes/home/cron/jobs.json"))["jobs"]
    return [job for job in stored if job["name"] in ("brief", "pulse")]


def test_a_kanban_task_is_done_by_a_profile_with_the_gateways_locks(site, model, hermes):
    site.results(model, ("kanban_create", {"title": "Fire the pots", "assignee": "potter"}))
    site.typed('./run ssh hermes -- hermes kanban create "Compare the two papers in the inbox"')
    eventually(
        lambda: [t["status"] for t in json.loads(site.on("hermes", "hermes kanban list --json"))] == ["done"] * 2
    )
    request = model.asked("carded")[-1].body
    assert "You are the potter." in request["messages"][0]["content"]
    assert "read_file" not in [tool["function"]["name"] for tool in request["tools"]]
    shell = next(row["content"] for row in request["messages"] if row["role"] == "tool")
    assert ("hermes-shell" in shell, "Permission denied" in shell) == (True, True)
    assert hermes.run("runuser -u hermes -- rm -f /var/lib/hermes/home/profiles/potter/config.yaml").failed
    assert "hermes_agent_config" in hermes.run("hermes -p potter config set a.b 1").stderr


def test_a_fact_of_one_session_is_recalled_in_the_next(site, model):
    site("ask", "FACT: The spare key lies under the blue flowerpot.")
    eventually(lambda: "flowerpot" in site.recall("Where is the spare key?"))
    site("ask", "Where do we hide the spare key?")
    assert "blue flowerpot" in model.asked("Where do we hide")[0].body["messages"][-1]["content"]
    assert {request.body["model"] for request in model.extractions} == {"a"}
    site.results(model, ("memory", {"action": "add", "target": "user", "content": "Drinks rooibos."}))
    assert "rooibos" in site.on("hermes", "cat /var/lib/hermes/home/memories/USER.md")


def test_the_wiki_is_kept_linted_and_mirrored(site, model, slack):
    site.on("hermes", f"runuser -u hermes-shell -- sh -c 'cat > {WIKI}/inbox/kiln.pdf'", pdf("Kilns get hot"))
    assert "no findings" in site.typed("./run wiki lint")
    tampering = f"cd {WIKI}; echo x >> raw/papers/kiln.md; echo x > log.md; mv raw r; mv log.md l; rm -f log.md; ls"
    stored, private, _, _, tampered = site.results(
        model,
        ("mcp__broker__wiki_ingest", {"file": "kiln.pdf"}),
        ("mcp__broker__wiki_ingest", {"url": "http://localhost:8040/health"}),
        ("write_file", {"path": f"{WIKI}/entities/kiln.md", "content": PAGE}),
        ("mcp__broker__wiki_log", {"action": "create", "subject": "kiln"}),
        ("terminal", {"command": tampering}),
    )
    assert (stored["path"], "can set egress_web" in private["error"]) == ("raw/papers/kiln.md", True)
    assert len(re.findall("Permission denied|not permitted", tampered["output"])) == 5
    assert re.findall(r"\] (.*)", site.on("hermes", f"cat {WIKI}/log.md")) == ["ingest | kiln", "create | kiln"]
    assert [f["kind"] for f in site.json("wiki", "lint", code=2)["findings"]] == ["broken-link", "index-gap", "orphan"]

    site.on("hermes", "systemctl start hermes-wiki-nightly hermes-wiki-mirror")
    assert [text for text in slack.said(channel=HOME) if "orphan: entities/kiln.md" in text and "home/.env" in text]
    question = "mcp__fieldkit__ask_second_brain", {"query": "quokka valve"}
    assert [source["path"] for source in site.results(model, question)[0]["sources"]] == ["llm-wiki/entities/kiln.md"]
    site.on("hermes", f"rm {WIKI}/entities/kiln.md; systemctl start hermes-wiki-mirror")
    assert site.results(model, question)[0]["sources"] == []
    assert " 22:00:00 UTC" in site.on("hermes", "systemctl list-timers hermes-wiki-nightly")


def test_a_mirror_that_keeps_failing_shows_in_status_until_it_works(site, model):
    site.on("hermes", "hermes-host wiki mirror http://127.0.0.1:9/wiki tokens/fieldkit/hermes")
    assert site.checks()["hermes", "wiki"]["ok"]
    aged = "touch -d -2hours /var/lib/hermes-homelab/wiki-failing/mirror; hermes-host check --role wiki"
    assert "keeps failing" in site.on("hermes", f"hermes-host wiki mirror http://127.0.0.1:9/wiki none; {aged}")
    site.on("hermes", "systemctl start hermes-wiki-mirror")
    assert site.checks()["hermes", "wiki"]["ok"]


def test_fabric_runs_ordered_turns_and_returns_its_traces(site, model):
    envelope = {"call": "mcp__fieldkit__spark_inference_envelope", "with": {"model_size": "70B"}}
    blocked = {"call": "terminal", "with": {"command": "touch ran"}}
    write = {"call": "write_file", "with": {"path": "note.txt", "content": "from the first"}}
    model.standing |= {
        "Would a 70B": [envelope, write, {"say": "woven first"}],
        "And at": [blocked, {"say": "woven second"}],
    }
    report = json.loads(site.typed('./run ask --fabric "Would a 70B model fit?" "And at Q4?"', more="--json"))
    assert [turn["answer"] for turn in report["turns"]] == ["woven first", "woven second"]
    last = model.asked("And at Q4?")[-1].body
    assert (last["temperature"], "You are woven." in last["messages"][0]["content"]) == (0.4, True)
    assert "70B" in next(row["content"] for row in last["messages"] if row["role"] == "tool")
    offered = {tool["function"]["name"] for tool in last["tools"]}
    assert ("skill_view" in offered, offered & {"terminal", "process", "execute_code"}) == (True, set())
    assert not [name for name in offered if "broker" in name]

    files = [Path(name) for name in report["artifacts"]]
    assert [file.name for file in files if file.parent.name == "workspace"] == ["note.txt"]
    (atof,) = [file for file in files if file.name.endswith(".atof.jsonl")]
    scopes = [event for event in map(json.loads, atof.read_text().splitlines()) if event["kind"] == "scope"]
    started, ended = ({e["uuid"] for e in scopes if e["scope_category"] == edge} for edge in ("start", "end"))
    assert started == ended != set()
    assert envelope["call"] in [event["name"] for event in scopes]
    trajectories = [json.loads(file.read_text()) for file in files if "atif" in file.name]
    said = [step.get("message") for trajectory in trajectories for step in trajectory["steps"]]
    assert {"woven first", "woven second"} <= {message for message in said if isinstance(message, str)}


def test_a_fabric_runtime_sees_neither_another_nor_the_gateway(site, model):
    paths = "note.txt", "/var/lib/hermes/home/config.yaml", "/var/lib/hermes/wiki/index.md"
    reads = [{"call": "read_file", "with": {"path": path}} for path in (*paths, "/etc/hostname")]
    site("ask", "--fabric", script(*reads, {"say": "looked around"}))
    rows = [
        json.loads(r["content"].partition("\n\n")[0])
        for r in model.asked("looked around")[-1].body["messages"]
        if r["role"] == "tool"
    ]
    assert [bool(row.get("error")) for row in rows] == [True, True, True, False]


def test_a_declared_job_fires_and_posts(site, model, slack):
    eventually(lambda: "the pulse is steady" in "".join(slack.said(channel=HOME)))
    assert {(job["model"], job["model_snapshot"]) for job in jobs(site)} == {(None, "ai-default")}
    assert re.search(r"brief \(30 7 \* \* \*\): .* next \S+T07:30:00\+05:30", slack.operate(ADMIN, "jobs"))


def test_turns_go_on_without_hindsight_and_status_says_so(site, model):
    site.on("hermes", "systemctl stop hindsight")
    assert site("ask", "Hello").strip() == "Hello from a."
    assert not site.checks()["hermes", "memory"]["ok"]


def test_converge_keeps_its_own_jobs_and_leaves_the_agents(site, model, slack, hermes):
    own = {"action": "create", "name": "brief", "schedule": "every 24h", "prompt": "Mine."}
    slack.mention(ADMIN, script({"call": "cronjob", "with": own}, {"say": "scheduled"}))
    eventually(lambda: "scheduled" in slack.said())
    before = {job["prompt"]: job["id"] for job in jobs(site)}
    site.on("hermes", f"hermes cron edit {before['Brief me.']} --prompt Meddled")
    assert "the job brief differs" in site("drift", code=2)
    brief = {"schedule": "0 9 * * mon-fri", "prompt": "Brief {me}; $(id)"}
    without = dict.fromkeys(  # Each left empty, as when its lines are commented out.
        ["hermes_agent_platforms", "hermes_agent_profiles", "hermes_agent_kanban", "fabric_enabled"]
    )
    site.configure(**model.settings | without | {"hermes_agent_jobs": {"brief": brief}})
    site("up")
    assert [(job["id"], job["prompt"], job["schedule_display"], job["skills"]) for job in jobs(site)] == [
        (before["Brief me."], brief["prompt"], "0 9 * * 1-5", []),
        (before["Mine."], "Mine.", "every 1440m", []),
    ]
    assert "fabric_enabled" in site.refusal("ask", "--fabric", "Hello")
    assert "unusable" in hermes.run("hermes -p potter -z Hello").stderr
    assert "rooibos" in site.on("hermes", "cat /var/lib/hermes/home/memories/USER.md")
    site("drift")
