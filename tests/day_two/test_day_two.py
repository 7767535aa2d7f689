"""The watchdog, upgrades, adoption and backups. The brain is scripted; Slack and the webhook are stand-ins."""

import fcntl
import io
import json
import re
import shutil
import subprocess
import tarfile
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
import yaml
from prometheus_client.parser import text_string_to_metric_families

from hermesctl.paths import BACKUPS
from tests.drill import API_KEY, Talker, as_root, stored_answers, turn
from tests.sites import eventually
from tests.standins.internet import reachable
from tests.standins.model import ScriptedModel
from tests.standins.slack import ADMIN, HOME, TOKENS, Slack
from tests.standins.webhook import Webhook
from tests.upstream import repository

HERMES, GATEWAY = "/var/lib/hermes/home", "hermes-gateway"


@pytest.fixture(scope="module")
def day(site, tmp_path_factory):
    with ExitStack() as stack:
        day = SimpleNamespace(model=stack.enter_context(ScriptedModel("a", "b")), copy=tmp_path_factory.mktemp("a nas"))
        day.hook = stack.enter_context(Webhook(site.state["hosts"]["hermes"]["machine"]))
        day.settings = {
            "brain_models": {name: {"url": day.model.url, "model": name} for name in "ab"},
            "brain_rotation": [{"at": "00:00", "model": "a"}],
            "hermes_agent_platforms": {"api_server": None},
            "hermes_agent_jobs": {"brief": {"schedule": "0 0 1 1 *", "prompt": "Brief me."}},
            "watchdog_patience": "12s",
            "backup_copies": [str(day.copy)],
        }
        site.configure(**day.settings)
        site("up", "--hosts-only")  # The copy's folder restarts a guest, which would end the way to the stand-in.
        day.slack = stack.enter_context(reachable(site, Slack()))
        platforms = {"api_server": None, "slack": day.slack.settings()}
        site.configure(**day.settings | {"hermes_agent_platforms": platforms})
        site("up")
        for name, value in ("API_SERVER_KEY", API_KEY), *TOKENS.items():
            site.on("vault", f"vault kv put hermes/agents/hermes/{name} value=-", value)
        site.on("hermes", "hermes-host sync")
        site.typed("./run secret set ALERT_WEBHOOK", stdin=day.hook.url)
        eventually(lambda: day.slack.sockets and site.healthy())
        yield day


@pytest.fixture
def told(site, day):
    """The alerts since the test began, once Slack and the webhook each have so many."""
    day.slack.accepting = True
    eventually(site.healthy)
    eventually(lambda: site.on("vault", "cat /var/lib/hermes-homelab/ops/alerts.json || true").count("true") == 0)
    eventually(lambda: "text" not in site.on("vault", "cat /var/lib/hermes-homelab/ops/alerts.json || true"))
    day.hook.alerts.clear()
    day.slack.posts.clear()

    def wait(count):
        def posts():
            return [text for text in day.slack.said(channel=HOME) if text.startswith("Hermes (")]

        eventually(lambda: min(len(posts()), len(day.hook.alerts)) >= count)
        assert (len(posts()), len(day.hook.alerts)) == (count, count), (posts(), day.hook.alerts)
        return day.hook.alerts

    return wait


@pytest.fixture(scope="module")
def upstream(tmp_path_factory):
    return repository(tmp_path_factory.mktemp("hermes source"))


def test_what_was_stopped_or_flushed_is_healed(site, day):
    site.on("hermes", f"nft delete table inet hermes_homelab; systemctl stop {GATEWAY} hermes-secrets.timer")
    site.on("gpu", "systemctl stop fieldkit-mcp")
    eventually(site.healthy, every=1)
    assert "firewall fails, so ordered a reload" in site.typed("./run logs hermes hermes-watchdog")


def test_a_failed_rotation_and_its_end_are_each_told_once(site, day, told):
    assert "is b (manual)" in day.slack.operate(ADMIN, "brain use b")
    day.model.models = ("b",)
    site.attempt("brain", "auto")
    assert "should be a" in told(1)[0]["checks"]["gpu/router"]
    day.model.models = "a", "b"
    assert "(auto)" in day.slack.operate(ADMIN, "brain auto")
    assert [alert["status"] for alert in told(2)] == ["firing", "resolved"]


def test_a_gateway_that_cannot_start_is_tried_ever_less_often_and_told_without_it(site, day, told):
    site.on(
        "hermes", f"cp {HERMES}/config.yaml /root; echo '{{' >> {HERMES}/config.yaml; systemctl restart {GATEWAY}; true"
    )
    assert "hermes/gateway" in told(1)[0]["checks"]
    assert site.on("hermes", f"journalctl -u {GATEWAY} --since=-60s | grep -c 'is unusable'") in "234"
    site.on("hermes", f"cat /root/config.yaml > {HERMES}/config.yaml")
    eventually(site.healthy, every=1)


def test_a_dead_socket_is_told_and_gets_a_restart_but_not_before_a_long_generation_ends(site, day, told):
    before, day.slack.accepting = site.pid("hermes", GATEWAY), False
    day.slack.drop()
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(turn, site, {"silence": 90, "say": "at long last"})
        overdue = pool.submit(time.sleep, 75)  # Not the turn's end, which the restart may follow at once.
        assert "hermes/slack" in told(1)[0]["checks"]
        overdue.result()
        assert "slack fails" not in site("logs", "hermes", "hermes-watchdog")
        assert answer.result() == "at long last"
    eventually(lambda: site.pid("hermes", GATEWAY) != before, every=1)
    day.slack.accepting = True
    eventually(site.healthy, every=1)


def test_a_host_that_goes_quiet_is_told_by_the_ops_host_and_that_host_by_the_agents(site, day, told):
    chain = "chain out { type filter hook output priority -9; tcp dport 8060 reject; }"
    site.on("hermes", "nft -f -", f"table inet apart {{ {chain}; }}")
    try:
        assert {name for alert in told(2) for name in alert["checks"]} == {"hermes", "the ops host"}
    finally:
        site.on("hermes", "nft delete table inet apart")
    assert [alert["status"] for alert in told(4)][2:] == ["resolved"] * 2


def test_a_stalled_scheduler_and_a_stuck_model_fail_their_checks_and_the_model_is_revived(site, day):
    aged = f"{HERMES}/cron/ticker_last_success /run/hermes-gateway/started {HERMES}/.env"
    assert "scheduler" in site.on(
        "hermes", f"touch -d -1hour {aged}; hermes-host check --role hermes_agent; touch {aged}"
    )
    day.model.stuck = True
    assert "no tokens" in site("status", "--live", code=1)
    day.model.stuck = False
    eventually(site.healthy, every=1)
    assert "loaded the model again" in site("logs", "gpu", "hermes-watchdog")


def test_the_same_checks_are_prometheuss_metrics(site, day):
    (job,) = yaml.safe_load(site.typed("./run metrics"))["scrape_configs"]
    url, headers = f"http://{job['static_configs'][0]['targets'][0]}/metrics", {}
    headers["Authorization"] = f"Bearer {job['authorization']['credentials']}"

    def passing():
        with urllib.request.urlopen(urllib.request.Request(url, headers=headers)) as reply:
            families = {family.name: family.samples for family in text_string_to_metric_families(reply.read().decode())}
        return {(s.labels["host"], s.labels["check"]) for s in families["hermes_check_ok"] if s.value}

    eventually(lambda: passing() == site.checks().keys(), every=1)


def test_an_admin_backs_up_from_slack_and_status_reminds_without_failing(site, day):
    assert day.slack.operate(ADMIN, "backup").startswith("Backed up")
    check = site.checks()["vault", "backups"]
    assert (check["ok"], "no copy off this machine" in check["detail"], "backup key" in check["detail"]) == (True,) * 3
    day.key = site.typed("./run backup key").strip()
    assert "backup key" not in site.checks()["vault", "backups"]["detail"]
    copied = json.loads(site("backup", "list", "--json", "--repository", day.copy, stdin=day.key))["backups"]
    assert {backup["part"] for backup in copied} == {"agent-hermes", "vault", "site"}
    assert day.key not in site.on("hermes", "cat /var/lib/hermes-homelab/*/*.json") + site("logs", "vault", "-n", 9999)
    site.configure(**day.settings)  # The guests that follow will have no stand-in for Slack.
    site("up")


def test_old_caches_go_and_sessions_are_bounded_once_a_backup_has_them(site, day, in_hermes):
    in_hermes(
        "import os, hermes_state\ndb = hermes_state.SessionDB()\nfor n in range(20):\n"
        "    db.create_session(f'old{n}', 'cli'); db.append_message(f'old{n}', 'user', os.urandom(50000).hex())\n"
        "db._conn.execute(\"UPDATE sessions SET ended_at = rowid WHERE id LIKE 'old%'\")"
    )
    files = "cache/old cache/new sessions/request_dump_1.json memories/old"
    made = f"cd {HERMES}; mkdir -p cache; touch -d -9days {files}; touch cache/new"
    site.on("hermes", f"runuser -u hermes -- sh -c '{made}'; systemctl start hermes-tidy")
    assert site.on("hermes", f"cd {HERMES}; ls {files}; true").split() == ["cache/new", "memories/old"]
    assert "old0" in site.on("hermes", "hermes sessions export - | cut -c-40")
    site.on("hermes", "hermes --sessions 1e6 100000; hermes sessions list")
    assert [f'"old{n}"' in site.on("hermes", "hermes sessions export - | cut -c-40") for n in (0, 19)] == [False, True]


def test_an_upgrade_to_what_runs_already_changes_nothing(site, day, tmp_path, monkeypatch):
    (tmp_path / "newest").write_text("hermes-agent==0.19.0")
    monkeypatch.setitem(site.env, "UV_CONSTRAINT", str(tmp_path / "newest"))
    assert "0.19.0 already" in site.typed("./run upgrade")


@pytest.mark.parametrize(("branch", "words"), [("escapes", "nothing was changed"), ("wrecks", "rolled back")])
def test_an_upgrade_to_a_broken_hermes_leaves_the_old_one_with_all_its_data(site, day, upstream, branch, words):
    files = (site.folder / "group_vars/all.yml").read_bytes(), site.on("hermes", "cat /var/lib/hermes/release.json")
    with Talker(site) as talker:
        line, theirs = "./run upgrade https://github.com/NousResearch/hermes-agent@main", f"{upstream}@{branch}"
        assert words in site.typed(line, {line.split()[-1]: theirs}, code=1)
        moment = time.monotonic()
        eventually(lambda: talker.answered_since(moment))
        assert (len(talker.acknowledged) > 2, talker.lost()) == (True, set())
    assert files == (
        (site.folder / "group_vars/all.yml").read_bytes(),
        site.on("hermes", "cat /var/lib/hermes/release.json"),
    )


def test_a_good_upgrade_goes_through_by_the_play_alone_and_never_back_to_an_older(site, day, upstream):
    before = stored_answers(site)
    day.settings["hermes_agent_version"] = f"{upstream}@main"
    site.configure(**day.settings)
    assert (result := site.playbook()).returncode == 0, result.stdout
    assert "hermes-source" in site.on("hermes", "hermes --version")
    assert (turn(site, {"say": "renewed"}), stored_answers(site) > before) == ("renewed", True)
    older = json.dumps(json.loads(site.on("hermes", "cat /var/lib/hermes/release.json")) | {"version": "0.18.2"})
    assert "is older" in site.refusal("ssh", "hermes", "--", "hermes-host release prepare", stdin=older)


def test_an_upgrade_that_a_power_cut_interrupts_is_rolled_back_before_the_gateway_starts(site, day):
    snapshot = "mkdir .incoming; cp -a home release.json .incoming; rm home/state.db*; echo {} > release.json"
    site.on("hermes", f"hermes-host hold 1; systemctl stop {GATEWAY}; cd /var/lib/hermes; {snapshot}")
    site.on("hermes", f"systemctl start {GATEWAY}; hermes-host hold 0")
    assert "renewed" in stored_answers(site)


def test_a_hand_installed_home_is_adopted_and_left_untouched(site, day, tmp_path):
    home = tmp_path / ".hermes"
    files = {
        "config.yaml": "agent: {max_turns: 33}\nterminal: {backend: docker}\nmodel: {default: gpt}\n",
        ".env": "OPENROUTER_API_KEY=sk-or-hand-installed\n",
        "SOUL.md": "You are Tock.",
        "memories/USER.md": "Keeps bees.",
        "skills/garden/hives/SKILL.md": "---\nname: hives\ndescription: Count the hives.\n---\n",
        "profiles/apiarist/SOUL.md": "You smoke the hives.",
        "scripts/poll.sh": "true",
        "gateway.lock": "",
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text)
    python = json.loads(site.on("hermes", "cat /var/lib/hermes/release.json"))["python"]
    code = "import hermes_state, cron.jobs as c; c.create_job('Weigh them.', 'every 5m', 'weigh', model='gpt')\n"
    code += (
        "db = hermes_state.SessionDB(); db.create_session('s', 'cli'); db.append_message('s', 'assistant', 'Swarming')"
    )
    subprocess.run([python, "-IBc", code], env={"HERMES_HOME": str(home), "HOME": str(tmp_path)}, check=True)
    original = {file: file.read_bytes() for file in home.rglob("*") if file.is_file()}

    with (home / "gateway.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "is running" in site.refusal("adopt", home, "--yes")
    plan = site.attempt("adopt", home)
    assert (plan.returncode, "Swarming" in stored_answers(site)) == (1, False)
    assert all(words in plan.stdout for words in ("max_turns: 33", "1 sessions", "scripts: ", "terminal: ", "model: "))
    assert "sk-or" not in site.typed("./run adopt ~/.hermes", {"~/.hermes": home}, answer="yes")

    assert {"Swarming", "renewed"} <= stored_answers(site)
    assert "OPENROUTER_API_KEY" in site("secret", "list")
    site("ask", "Who is adopted?")
    prompt = day.model.asked("Who is adopted?")[0].body["messages"][0]["content"]
    assert all(words in prompt for words in ("You are Tock.", "Keeps bees.", "Count the hives."))
    assert site.on("hermes", f"cat {HERMES}/profiles/apiarist/SOUL.md") == "You smoke the hives."
    (job,) = [
        job for job in json.loads(site.on("hermes", f"cat {HERMES}/cron/jobs.json"))["jobs"] if job["name"] == "weigh"
    ]
    assert (job["state"], job["enabled"], job["model"]) == ("paused", False, None)
    assert original == {file: file.read_bytes() for file in home.rglob("*") if file.is_file()}
    (home / "config.yaml").write_text("_config_version: 99")
    assert "a newer Hermes" in site.refusal("adopt", home, "--yes")


def test_a_corrupt_database_fails_its_proof_and_the_last_good_backup_replaces_it(site, day):
    site.typed("./run backup")
    good = re.findall(r"(\w+) .* agent-hermes .* proved", site.typed("./run backup list"))[-1]
    line = "./run ssh vault -- 'hermes-host ops restic dump latest --host agent-hermes agent-hermes.tar | tar -xO volume/home/SOUL.md'"  # noqa: E501
    assert site.typed(line) == "You are Tock."
    site.typed("./run ssh hermes -- hermes-host hold 30")
    damage = f"dd if=/dev/urandom of={HERMES}/state.db bs=4096 seek=5 count=200 conv=notrunc"
    site.on("hermes", f"systemctl stop {GATEWAY}; {damage}; echo since > {HERMES}/memories/late")
    assert "state.db is corrupt" in site.refusal("backup")
    assert "can't be restored" in site.checks()["vault", "backups"]["detail"]
    assert "--yes" in site.refusal("restore")
    site.typed("./run restore 02fd7f6a", {"02fd7f6a": good}, answer="yes")
    assert "Swarming" in stored_answers(site)
    assert site.on("hermes", f"ls {HERMES}/memories/late; true") == ""
    saved = [
        b for b in site.json("backup", "list")["backups"] if "before-restore" in b["tags"] and "agent" in b["part"]
    ]
    dump = f"hermes-host ops restic dump {saved[-1]['id']} agent-hermes.tar | tar -xO volume/home/memories/late"
    assert site.on("vault", dump) == "since"


def test_a_restore_that_cannot_work_is_refused_before_anything_is_replaced(site, day, tmp_path):
    def staged(manifest, *options):
        with tarfile.open(fileobj=(stream := io.BytesIO()), mode="w") as tar:
            (member := tarfile.TarInfo("manifest.json")).size = len(data := json.dumps(manifest).encode())
            tar.addfile(member, io.BytesIO(data))
        line = " ".join(["hermes-host volume stage --hermes=0.19.0", *options])
        return site.refusal("ssh", "hermes", "--", line, stdin=stream.getvalue())

    gateway = site.pid("hermes", GATEWAY)
    assert "newer release" in staged({"format": 2})
    assert "is older" in staged({"format": 1, "hermes": "0.20.0"})
    assert "cut short" in staged({"format": 1, "hermes": "0.19.0"})
    assert "Make room" in staged({"format": 1}, f"--bytes={10**15}")
    assert "doesn't open" in site.refusal("restore", "--yes", "--repository", day.copy, stdin="wrong")
    assert "no restic repository" in site.refusal("restore", "--yes", "--repository", tmp_path, stdin=day.key)
    as_root("cp", "-a", day.copy, damaged := tmp_path / "damaged")
    as_root("find", damaged / "data", "-type", "f", "-size", "+40k", "-exec", "truncate", "-s", "100", "{}", "+")
    assert "damaged" in site.refusal("restore", "--yes", "--repository", damaged, stdin=day.key)
    as_root("rm", "-r", damaged)
    assert site.pid("hermes", GATEWAY) == gateway


def test_all_comes_back_from_the_repository_and_its_password_alone(site, day):
    site("ask", "FACT: The ladder hangs in the barn.")
    eventually(lambda: "barn" in site.recall("Where is the ladder?"))
    site.results(day.model, ("write_file", {"path": "/var/lib/hermes/wiki/concepts/née.md", "content": "Wiki kept"}))
    laptop = site("brain", "key", "laptop")
    with Talker(site, 0.5) as talker:
        before = set(eventually(lambda: talker.acknowledged))
        site("backup")
    old, settings = site.state["id"], (site.folder / "group_vars/all.yml").read_text()
    site("destroy", "--yes", "--data")
    for lost in ".state", "group_vars":
        shutil.rmtree(site.folder / lost)
    (site.folder / "provisioned.yml").unlink()
    assert "recovery key" in site.refusal("restore", "--yes")
    (site.folder / "hosts.yml").rename(site.folder / "hosts.aside")
    try:
        site.typed("./run restore", more="--yes", stdin=day.key)
    finally:
        (site.folder / "hosts.aside").replace(site.folder / "hosts.yml")

    assert (site.state["id"] != old, (BACKUPS / old).exists()) == (True, True)
    assert (site.folder / "group_vars/all.yml").read_text() == settings
    assert stored_answers(site) >= before | {"Swarming", "renewed"}
    assert "barn" in site.recall("Where is the ladder?")
    (read,) = site.results(day.model, ("terminal", {"command": "cd ../wiki/concepts; echo ! >> née.md; cat née.md"}))
    assert read["output"] == "Wiki kept!"
    assert "Keeps bees." in site.on("hermes", f"cat {HERMES}/memories/USER.md")
    assert all(name in site.on("hermes", "hermes cron list --all") for name in ("weigh", "brief"))
    assert (
        site.on("vault", "vault kv get -field=value hermes/agents/hermes/OPENROUTER_API_KEY") == "sk-or-hand-installed"
    )
    assert (turn(site, {"say": "back"}), site("brain", "key", "laptop")) == ("back", laptop)
    site("drift")
