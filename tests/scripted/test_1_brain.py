"""The real Hermes and router, with a scripted brain and a timeout of a few seconds."""

import json
import re
from datetime import UTC, datetime

import pytest

from tests.routers import chat, post, stream_across_flips
from tests.sites import eventually
from tests.standins.model import ScriptedModel, script
from tests.standins.notes import Notes

TIMEOUT, ROUTER_TIMEOUT = 12, 18
# Hermes starts its clock before it imports its client, which on a busy machine takes seconds.
JUST_UNDER, JUST_OVER = TIMEOUT - 4, ROUTER_TIMEOUT - 1
AWKWARD = "a \"b\" \\ ${HOME} #c 'd'\r\n  é=😀 OPENAI_API_KEY=x\n\\"


@pytest.fixture(scope="module")
def notes(site):
    with Notes(site.state["hosts"]["hermes"]["machine"]) as server:
        yield server


@pytest.fixture(scope="module")
def model(site, notes):
    with ScriptedModel("a", "b", kind="ollama", key="sk-scripted") as backend:
        backend.settings = {
            "brain_models": {name: {"url": backend.url, "model": name, "api_key": "BOX_KEY"} for name in "ab"},
            "brain_timeout": f"{TIMEOUT}s",
            "brain_timeout_overrides": {"router": f"{ROUTER_TIMEOUT}s"},
            "memory_hindsight": False,
            "hermes_agent_secrets": ["NOTES_TOKEN", "GITHUB_TOKEN", "AWKWARD"],
            "hermes_agent_mcp_servers": {
                "notes": {"url": notes.url, "headers": {"Authorization": "Bearer ${NOTES_TOKEN}"}}
            },
        }
        site.configure(**backend.settings)
        assert "secret set BOX_KEY" in site.refusal("up")
        site("secret", "set", "BOX_KEY", stdin="sk-scripted\n")
        site("up")
        site.hold()
        notes.brain = f"{site.json('brain', 'show')['url']}/chat/completions", site("brain", "key", "notes").strip()
        yield backend


def result_of(model, marker):
    """What the last tool of a scripted turn told the model."""
    return model.asked(marker)[-1].body["messages"][-1]["content"]


def cron_job(site, prompt, schedule="every 24h"):
    return re.search(r"job: (\w+)", site("ssh", "hermes", "--", "hermes", "cron", "create", schedule, prompt))[1]


def cron_output(site, job):
    return site.on("hermes", f"cat /var/lib/hermes/home/cron/output/{job}/* 2>/dev/null | tail -3")


def test_a_capable_brain_gets_the_full_toolset_and_its_shell_has_no_secret(site, model):
    command = "id -un; cat /var/lib/hermes/home/.env; env | grep -c _TOKEN"
    turn = site.json("ask", script({"call": "terminal", "with": {"command": command}}, {"say": "shell done"}))
    assert (turn["answer"], turn["completed"], turn["tool_calls"][0]["name"]) == ("shell done", True, "terminal")
    user, refusal, tokens = json.loads(result_of(model, "shell done"))["output"].splitlines()
    assert (user, "Permission denied" in refusal, tokens) == ("hermes-shell", True, "0")


def test_commands_keep_their_input_and_their_state_and_one_that_times_out_dies_whole(site, model, hermes):
    text = "é 'x' \\ $HOME\n" * 2000
    _, _, late, read = site.results(
        model,
        ("write_file", {"path": "sub/long.txt", "content": text}),
        ("terminal", {"command": "export KEPT=yes; cd sub"}),
        ("terminal", {"command": "sleep 777 | sleep 778", "timeout": 1}),
        ("terminal", {"command": "echo $KEPT; wc -c < long.txt; cat; exit 3"}),
    )
    assert (late["exit_code"], hermes.run("pgrep -f 'slee[p] 77'").rc) == (124, 1)
    assert (read["output"].split(), read["exit_code"]) == (["yes", str(len(text.encode()))], 3)


def test_a_turn_looks_up_no_name_and_reaches_no_other_host(site, model, hermes):
    near = f"{{ 127.0.0.0/8, {site.state['hosts']['hermes']['machine']}/24 }}"
    chain = f"type filter hook output priority 0; ip daddr != {near} counter reject;"
    rules = f"table inet watch {{ chain out {{ {chain} }}; }}"
    site.on("hermes", "nft -f -", rules)
    refused = site.json("egress")["refused"]
    try:
        hermes.check_output("systemctl restart hermes-gateway")
        assert site("ask", "Hello").strip() == "Hello from a."
        assert (
            hermes.check_output("hermes -z Hello; hermes chat -Q -q Hello; hermes --version").count("Hello from a") == 2
        )
        assert site.json("egress")["refused"] == refused
        assert "packets 0 " in hermes.check_output("nft list table inet watch")
    finally:
        hermes.check_output("nft delete table inet watch")


@pytest.mark.parametrize("swap", ["auto", "always"])
def test_no_stream_is_lost_cut_or_mixed_across_flips(site, model, router, swap):
    def guarded():
        hostile = chat("guard me", temperature=2, max_tokens=10**6, chat_template_kwargs={"enable_thinking": False})
        post(f"{router[0]}/chat/completions", hostile, router[1])
        body = model.asked("guard me")[-1].body
        return body["model"], body["temperature"], body["max_tokens"], body["chat_template_kwargs"]["enable_thinking"]

    gateway = site.pid("hermes", "hermes-gateway")
    site.configure(**model.settings, brain_swap=swap)
    site("up")
    model.most_loaded = 0
    assert guarded() == ("a", 1.0, 16384, True)
    served = stream_across_flips(*router, lambda name: site("brain", "use", name), "ab", pace=0.03)
    assert sum(served.values()) == 1000
    assert (model.most_loaded, model.unloaded_while_busy) == (1 if swap == "always" else 2, False)
    site("brain", "use", "b")
    assert guarded() == ("b", 1.0, 16384, True)
    site("brain", "auto")
    assert site.pid("hermes", "hermes-gateway") == gateway


def ask_in_chat(site, prompt):
    return site.attempt("ask", prompt).stdout


def ask_in_cron(site, prompt):
    job = cron_job(site, prompt)
    site.on("hermes", f"hermes cron run {job}")
    return cron_output(site, job).partition("## Response")[2]


@pytest.mark.parametrize("ask", [ask_in_chat, ask_in_cron])
def test_the_shell_works_in_its_own_home_and_hermes_reads_nothing_there(site, model, ask):
    site.on("hermes", "ln -sf /var/lib/hermes/home/.env /var/lib/hermes/workspace/AGENTS.md")
    marker = f"at home {ask.__name__}"
    ask(site, script({"call": "terminal", "with": {"command": "pwd"}}, {"say": marker}))
    assert json.loads(result_of(model, marker))["output"] == "/var/lib/hermes/workspace"
    assert not model.asked("ROUTER_TOKEN")


@pytest.mark.parametrize("ask", [ask_in_chat, ask_in_cron])
def test_silence_just_under_the_deadline_completes(site, model, ask):
    marker = f"in time {ask.__name__}"
    assert marker in ask(site, script({"silence": JUST_UNDER, "say": marker}))
    assert not any(request.abandoned for request in model.asked(marker))


@pytest.mark.parametrize("ask", [ask_in_chat, ask_in_cron])
def test_past_the_deadline_the_client_gives_up_first_and_the_work_is_reaped(site, model, ask):
    marker = f"too late {ask.__name__}"
    assert marker not in ask(site, script({"silence": 300, "say": marker}))
    attempts = [request for request in model.asked(marker) if request.body.get("tools")]
    eventually(lambda: all(request.abandoned for request in attempts), 3)
    assert 1 <= len(attempts) <= 2
    for request in attempts:
        assert JUST_UNDER < request.ended - request.started < JUST_OVER


@pytest.mark.parametrize("silence", [JUST_UNDER, 300])
def test_an_mcp_call_has_the_same_deadline(site, model, silence):
    inner = script({"silence": silence, "say": f"consulted {silence}"})
    call = {"call": "mcp__notes__consult", "with": {"question": inner.encode().hex()}}
    site("ask", script(call, {"say": f"mcp {silence} done"}))
    assert (f"consulted {silence}" in result_of(model, f"mcp {silence} done")) == (silence < TIMEOUT)
    (request,) = [r for r in model.asked(f"consulted {silence}") if r.body["messages"][0]["content"] == inner]
    assert eventually(lambda: request.ended, 5) - request.started < JUST_OVER


@pytest.mark.parametrize("cut", [None, "close", "done"])
def test_a_stream_cut_inside_a_tool_call_runs_nothing(site, model, hermes, cut):
    step = {"call": "terminal", "with": {"command": f"touch ran-{cut}"}} | ({"cut": cut} if cut else {})
    site.attempt("ask", script(step, {"say": "over"}))
    assert hermes.file(f"/var/lib/hermes/workspace/ran-{cut}").exists == (cut is None)


def test_the_bakeoff_names_the_winner_that_best_follows(site, model):
    model.lag = {"b": 0.03}
    report = site.json("brain", "bakeoff")
    assert (report["incumbent"], report["winner"]) == ("b", "a")
    assert site.json("brain", "use", "best")["model"] == "a"
    model.lag = {}
    assert "best stays a" in site("brain", "bakeoff")
    site("brain", "auto")


def test_hermes_reads_a_secret_byte_for_byte(site, model, in_hermes):
    values = {"AWKWARD": AWKWARD, "GITHUB_TOKEN": "xOPENAI_API_KEY=y=="}
    assert "AWKWARD awaits" in site.checks()["hermes", "secrets"]["detail"]
    for name, value in values.items():
        site("secret", "set", name, stdin=value)
    code = "import json, os, hermes_cli.env_loader as e; e.load_hermes_dotenv(); print(json.dumps(dict(os.environ)))"
    assert values.items() <= json.loads(in_hermes(code)).items()
    assert "AWKWARD  (for hermes)" in site("secret", "list")
    site("drift")


def test_a_changed_secret_reaches_the_gateway_by_itself_and_cuts_no_turn(site, model, notes, hermes):
    prompt = script({"call": "terminal", "with": {"command": "sleep 12"}}, {"say": "not cut"})
    job = cron_job(site, prompt, datetime.now(UTC).isoformat(timespec="seconds"))
    hermes.check_output("systemctl restart hermes-gateway")  # Its scheduler ticks as it starts.
    eventually(lambda: model.asked("not cut"))
    site.typed("./run secret set NOTES_TOKEN", stdin="second\n")
    assert len(model.asked("not cut")) == 1
    eventually(lambda: "Bearer second" in notes.authorizations)
    assert "not cut" in cron_output(site, job).partition("## Response")[2]


def test_the_timer_alone_brings_a_secret(site, model, notes):
    site.on("vault", "vault kv put hermes/agents/hermes/NOTES_TOKEN value=-", "third")
    eventually(lambda: "Bearer third" in notes.authorizations)


@pytest.mark.parametrize(("outage", "word"), [("vault operator seal", "sealed"), ("systemctl stop vault", "down")])
def test_without_vault_the_agent_restarts_on_its_last_good_secrets(site, model, outage, word):
    site.on("vault", outage)
    site.on("hermes", "systemctl start hermes-secrets; systemctl restart hermes-gateway")
    assert site("ask", "Hello").strip() == "Hello from a."
    check = site.checks()["hermes", "secrets"]
    assert (check["ok"], word in check["detail"], "last good values" in check["detail"]) == (False, True, True)
    site("up")


def test_a_failed_turn_is_not_reported_as_success(site, model):
    site("brain", "pause")
    assert not site.json("ask", "Hello", code=1)["completed"]
    site("brain", "auto")
