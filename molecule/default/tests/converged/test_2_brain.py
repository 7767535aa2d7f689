"""The router, with two real models on llama.cpp. No turn comes before these, or each flip would read its prompt."""

import subprocess
from datetime import UTC, datetime, timedelta

import pytest

from tests.routers import chat, post
from tests.sites import REAL_MODEL, eventually


def serving(router):
    status, reply = post(f"{router[0]}/chat/completions", chat("Say hi.", max_tokens=2), router[1])
    return status == 200 and reply["model"]


def other(site):
    return "large" if site.json("brain", "show")["model"] == "quick" else "quick"


def test_the_timer_is_set_for_each_phase(gpu):
    assert gpu.service("brain-rotation.timer").is_running
    calendar = gpu.check_output("systemctl show -p TimersCalendar brain-rotation.timer")
    assert "*-*-* 00:00:00 UTC" in calendar
    assert "*-*-* 12:00:00 UTC" in calendar


def test_status_reads_the_chain_back_from_the_running_services(site):
    assert site.checks()["hermes", "timeouts"]["detail"] == "client 1800 s < router 1860 s < serving 1920 s"


def test_the_real_timer_flips_between_real_models(site, gpu, router):
    now, first, second = datetime.now(UTC), site.json("brain", "show")["model"], other(site)
    times = (f"{now + timedelta(seconds=offset):%H:%M:%S}" for offset in (-60, 75))
    site.configure(
        brain_rotation=[{"at": at, "model": model} for at, model in zip(times, (first, second), strict=True)]
    )
    before = site.pid("hermes", "hermes-gateway"), site.pid("gpu", "llm-router")
    site("up")
    assert serving(router) == first
    eventually(lambda: serving(router) == second, REAL_MODEL, 1)
    eventually(lambda: f'"model": "{second}"' in site("logs", "gpu", "brain-rotation.service"))
    assert (site.pid("hermes", "hermes-gateway"), site.pid("gpu", "llm-router")) == before
    eventually(lambda: not gpu.service(f"llama-{first}.service").is_running)


def test_a_manual_choice_survives_a_converge(site, router):
    chosen = other(site)
    site.typed("./run brain use quick", {"quick": chosen})
    site.configure(brain_swap="always")
    site("up")
    assert serving(router) == chosen
    assert f"ai-default is {chosen}, by your choice" in site.typed("./run brain show")
    assert "large, quick" in site.refusal("brain", "use", "huge")


@pytest.mark.parametrize("victim", ["router", "model"])
def test_a_kill_in_the_middle_of_a_flip_recovers_by_itself(site, gpu, router, victim):
    target = other(site)
    unit = "llm-router" if victim == "router" else f"llama-{target}"
    with subprocess.Popen([*site.command, "brain", "use", target], stderr=subprocess.DEVNULL) as flip:
        gpu.check_output(
            f"until systemctl -q is-active llama-{target}; do sleep .05; done; systemctl kill -s KILL {unit}"
        )
    assert flip.returncode == 1
    eventually(lambda: serving(router) and site.healthy(), REAL_MODEL)


def test_a_killed_model_is_loaded_again_for_the_next_request(site, gpu, router):
    live = site.json("brain", "show")["model"]
    gpu.check_output(f"systemctl kill -s KILL llama-{live}; while systemctl -q is-active llama-{live}; do :; done")
    assert serving(router) == live


def test_llama_cpp_stops_generating_when_the_client_leaves(site, gpu, router):
    body = '{"model": "ai-default", "prompt": "1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11,", "max_tokens": 9000}'
    command = ["curl", "-sm3", "-H", "@-", "-d", body, f"{router[0]}/completions"]
    assert subprocess.run(command, input=f"Authorization: Bearer {router[1]}".encode()).returncode == 28
    port = gpu.check_output("pgrep -a llama-server | grep -oP '(?<=--port )\\d+'")
    gpu.check_output(f"timeout 10 hermes-host drain http://127.0.0.1:{port}")


def test_pause_frees_the_memory_and_survives_a_converge(site, gpu, router):
    site.typed("./run brain pause")
    site.configure()
    site("up")
    assert gpu.run("pgrep llama-server").rc == 1
    assert not serving(router)
    site("brain", "auto")
    assert serving(router)
    site("brain", "use", "quick")  # So that what follows takes as long at any time of day.


def test_a_revoked_key_stops_working(site, router):
    token = site.typed("./run brain key laptop").strip()
    assert (post(f"{router[0]}/models", None, token)[0], site("brain", "key", "laptop").strip()) == (200, token)
    site("brain", "key", "laptop", "--revoke")
    assert post(f"{router[0]}/models", None, token)[0] == 401
