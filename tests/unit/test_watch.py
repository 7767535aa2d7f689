"""Incidents, their delivery, and the link to the ops host."""

import json
import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hermes_sidecars import systemd
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import locked
from hermes_sidecars.health.checks import Check
from hermes_sidecars.ops import link
from hermes_sidecars.ops.server import Server
from hermes_sidecars.vault import delivered
from hermes_sidecars.watch import WEBHOOK, alerts, cures, watchdog
from hermes_sidecars.watch.incidents import Incidents
from tests.standins.webhook import Webhook

PATIENCE = 10


def told(moments):
    incidents = Incidents(PATIENCE)
    return [(now, a) for now, failing in enumerate(moments) for a in incidents.observe(dict.fromkeys(failing, ""), now)]


@given(st.lists(st.tuples(st.sets(st.sampled_from("abc")), st.integers(1, 15)), max_size=12))
def test_each_lasting_failure_is_told_and_each_incident_ends_once(spans):
    moments = [failing for failing, length in spans for _ in range(length)] + [set()] * PATIENCE
    alerts = told(moments)
    firing, resolved = (sorted(sorted(a.checks) for _, a in alerts if a.status == s) for s in ("firing", "resolved"))
    assert firing == resolved
    for name in "abc":
        for end in (n for n in range(PATIENCE, len(moments)) if all(name in m for m in moments[n - PATIENCE : n + 1])):
            so_far = [a.status for now, a in alerts if name in a.checks and now <= end]
            assert so_far.count("firing") > so_far.count("resolved")


@pytest.mark.parametrize(
    ("moments", "expected"),
    [
        (["a"] * 9, []),
        (["a", "", ""] * 30, ["a", "a"]),
        (["a"] * 5 + ["ab"] * 90, ["ab", "ab"]),
        (["ab"] * 11 + ["a"] * 6 + ["ab"] * 11, ["ab", "b", "ab", "b"]),
    ],
    ids=["a blip", "flapping", "a cascade", "a relapse beside a lasting failure"],
)
def test_an_incident_is_one_alert_and_one_recovery(moments, expected):
    assert ["".join(alert.checks) for _, alert in told(moments + [""] * PATIENCE)] == expected


@pytest.fixture
def secrets(tmp_path, monkeypatch):
    monkeypatch.setattr(delivered, "LAST_GOOD", tmp_path / "secrets.json")
    return lambda values: delivered.LAST_GOOD.write_text(json.dumps(values))


def test_an_alert_outlives_a_dead_webhook_and_a_restart_and_arrives_once(tmp_path, secrets, capsys):
    with Webhook() as hook:
        secrets({WEBHOOK: hook.url})
        for hook.accepting in False, True, True:
            owed = alerts.Alerts(tmp_path / "alerts.json", "site", 0.01)
            for _ in range(3):
                owed.observe({"gpu/router": "<!channel> " + "x" * 3000}, [])
                owed.deliver(None)
                time.sleep(0.01)
        assert [(alert["status"], "<!channel>" in alert["text"]) for alert in hook.alerts] == [("firing", False)]
    assert "secret-path" not in capsys.readouterr().out


def test_the_ops_host_hears_only_a_host_with_its_own_key_and_only_of_its_own_parts(tmp_path, secrets, monkeypatch):
    config = {"site": "s", "address": "127.0.0.1", "port": 0, "patience": 1, "parts": {"a": ["agent-a"], "b": []}}
    secrets({"tokens/ops/a": "key of a", "tokens/ops/b": "key of b", "tokens/ops/stranger": "key of a"})
    monkeypatch.setattr(link, "CONFIG", tmp_path / "watch.json")
    with Server(config | {"backups": {"folder": str(tmp_path), "restic": "", "every": 600}}, tmp_path) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def ask(host, key_of, verb, **arguments):
            link.CONFIG.write_text(json.dumps({"host": host, "ops": server.server_address}))
            monkeypatch.setattr(link, "token_path", lambda _: f"tokens/ops/{key_of}")
            return link.ask(verb, **arguments)

        assert ask("a", "a", "due", part="agent-a") is True
        for host, key_of, words in ("a", "b", "reached"), ("stranger", "a", "reached"), ("b", "b", "is not b's"):
            with pytest.raises(Problem, match=words):
                ask(host, key_of, "due", part="agent-a")
        server.shutdown()


@pytest.mark.parametrize(
    ("busy", "frozen", "generating", "done"),
    [(1, False, False, None), (1, True, True, None), (1, True, False, "killed"), (0, False, True, "ordered")],
)
def test_a_gateway_is_restarted_only_if_no_generation_is_alive(monkeypatch, busy, frozen, generating, done):
    monkeypatch.setattr(systemd, "show", lambda name: systemd.Unit(name, "active", 1, 0, 999))
    for owner, name, result in (
        (systemd, "order", None),
        (cures, "run", ""),
        (cures.host, "is_low", False),
        (cures.gateway, "is_busy", busy),
        (cures.gateway, "is_frozen", frozen),
        (cures, "is_generating", generating),
    ):
        monkeypatch.setattr(owner, name, lambda *_, result=result: result)
    said = cures.restart_gateway(cures.Case(Check("role", "gateway", "gateway", {}, "gateway.service"), 999, 0))
    assert (said and said.split()[0]) == done


def test_cures_back_off_and_wait_for_a_play(tmp_path, secrets, monkeypatch):
    tried, patient = [], watchdog.Patient(Check("role", "name", "probe", {}))
    monkeypatch.setattr(watchdog, "CHANGING", tmp_path / "lock")
    monkeypatch.setitem(cures.CURES, "restart", lambda case: tried.append(case.lasted) or "tried")
    with locked(watchdog.CHANGING):
        patient.treat(-1, 0)
    for now in range(300):
        patient.treat(now, now)
    assert tried == [0, 15, 45, 105, 225]


@pytest.mark.parametrize(("mended", "attempts"), [("disk", 0), ("router", 5)])
def test_only_room_on_the_disk_ends_another_checks_back_off(tmp_path, monkeypatch, mended, attempts):
    declared = [Check("role", name, "probe", {}) for name in (mended, "gateway")]
    monkeypatch.setattr(watchdog, "CONFIG", tmp_path / "watch.json")
    monkeypatch.setattr(watchdog.checks, "declared", lambda: declared)
    monkeypatch.setattr(watchdog.Patient, "examine", lambda _: None)
    watchdog.CONFIG.write_text('{"site": "s", "patience": 1}')
    (dog := watchdog.Watchdog()).make_round()
    dog.failing, dog.patients["gateway"].attempts = {mended}, 5
    dog.make_round()
    assert dog.patients["gateway"].attempts == attempts
