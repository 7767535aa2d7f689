"""The real router, in front of scripted backends."""

import asyncio
import json
import socket
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import aiohttp
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.routers import TOKENS, Router, chat, post, stream, stream_across_flips
from tests.sites import CAPPED, eventually
from tests.standins.model import ScriptedModel, script


@pytest.fixture
def serve(tmp_path):
    with ExitStack() as stack:

        def start(backend=None, fields=None, keys=None, **settings):
            backend = stack.enter_context(backend or ScriptedModel("a", "b"))
            models = {name: {"url": backend.url, "model": name, **(fields or {})} for name in backend.models}
            settings = {"brain_models": models, "units": backend if backend.kind == "units" else None, **settings}
            return stack.enter_context(Router(tmp_path, keys, **settings)), backend

        start.also = stack.enter_context
        yield start


def streamed(router, body):
    async def run():
        async with aiohttp.ClientSession() as session:
            return await stream(session, router.url, TOKENS["laptop"], body)

    return asyncio.run(run())


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    with ScriptedModel("a", "e") as backend:
        models = {"a": {"url": backend.url, "model": "a"}, "e": {"url": backend.url, "model": "e", "kind": "embedding"}}
        with Router(tmp_path_factory.mktemp("router"), cap=CAPPED, brain_models=models) as router:
            yield router, backend


def test_every_endpoint_serves_the_alias(shared):
    router, _ = shared
    assert [model["id"] for model in router.ask(None, "/models")[1]["data"]] == ["ai-default", "a", "e"]
    assert router.ask(chat("hi"))[1]["choices"][0]["message"]["content"] == "Hello from a."
    assert router.ask({"model": "ai-default", "prompt": "hi"}, "/completions")[1]["model"] == "a"
    assert router.ask({"model": "ai-default", "input": "hi"}, "/embeddings")[1]["model"] == "e"


@pytest.mark.parametrize("path", ["/v1/models", "/brain", "/metrics"])
def test_nothing_is_served_without_a_token(shared, path):
    assert post(shared[0].root + path, None, "wrong")[0] == 401


def test_only_the_operator_moves_the_alias(shared):
    assert post(f"{shared[0].root}/brain/pause", {}, TOKENS["hermes"])[0] == 403


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 400),
        (b"[]", 400),
        (b"\xff", 400),
        (b"[" * 100_000, 400),
        ({"model": "ai-default"}, 400),
        ({"model": "ai-default", "messages": "hi"}, 400),
        (chat("hi", temperature="hot"), 400),
        (chat("hi", chat_template_kwargs=3), 400),
        (chat("hi", model="gpt-5"), 404),
        (chat("hi", model=["a"]), 404),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_malformed_request_gets_an_openai_error(shared, body, status):
    code, reply = shared[0].ask(body)
    assert (code, set(reply["error"])) == (status, {"message", "type", "param", "code"})


def test_an_oversized_request_is_refused_before_its_body_is_sent(shared):
    with socket.create_connection(shared[0].listener.getsockname(), timeout=5) as connection:
        headers = f"Host: x\r\nAuthorization: Bearer {TOKENS['laptop']}\r\nContent-Length: {1 << 30}\r\n"
        connection.sendall(f"POST /v1/chat/completions HTTP/1.1\r\n{headers}\r\n".encode())
        assert b" 413 " in connection.recv(4096)


def test_a_request_that_hides_its_size_is_refused_at_the_limit(shared):
    headers, chunks = {"Authorization": f"Bearer {TOKENS['laptop']}"}, [b" " * (1 << 20)] * 33
    with pytest.raises(urllib.error.HTTPError, match="413"):
        urllib.request.urlopen(urllib.request.Request(f"{shared[0].url}/chat/completions", chunks, headers))


def test_a_client_in_a_loop_is_held_to_its_share_and_the_others_are_served(shared):
    router, _ = shared

    async def flood():
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            slow = {"json": chat(script({"silence": 60})), "headers": {"Authorization": "Bearer operator-token"}}
            asked = [asyncio.ensure_future(session.post(f"{router.url}/chat/completions", **slow)) for _ in range(257)]
            done, waiting = await asyncio.wait(asked, return_when=asyncio.FIRST_COMPLETED)
            other, _ = await asyncio.to_thread(router.ask, chat("hi"))
            for request in waiting:
                request.cancel()
            return [request.result().status for request in done], other

    assert asyncio.run(flood()) == ([429], 200)
    eventually(lambda: router.ask(chat("hi"), client="hermes.operator")[0] == 200, 5, 0.02)


@pytest.mark.parametrize("cut", ["close", "done", "abort"])
def test_a_stream_that_the_backend_cuts_is_aborted(shared, cut):
    with pytest.raises(aiohttp.ClientPayloadError):
        streamed(shared[0], chat(script({"call": "write_file", "with": {"path": "x"}, "cut": cut})))


def test_a_models_own_words_cannot_pass_for_the_end_of_its_stream(shared):
    with pytest.raises(aiohttp.ClientPayloadError):
        streamed(shared[0], chat(script({"say": '"finish_reason": "stop"', "cut": "close"})))


@pytest.mark.parametrize("streaming", [True, False])
def test_the_backend_stops_when_the_client_leaves(shared, streaming):
    router, backend = shared
    body = json.dumps(chat(script({"silence": 60, "say": f"left-{streaming}"}), stream=streaming)).encode()
    request = urllib.request.Request(f"{router.url}/chat/completions", body, {"Authorization": "Bearer laptop-token"})
    with pytest.raises(TimeoutError):
        urllib.request.urlopen(request, timeout=0.3)
    eventually(lambda: backend.asked(f"left-{streaming}")[0].abandoned, 3, 0.02)


def test_metrics_count_each_client(shared):
    router, _ = shared
    router.ask(chat("hi"), client="hermes")
    request = urllib.request.Request(f"{router.root}/metrics", headers={"Authorization": "Bearer laptop-token"})
    families = text_string_to_metric_families(urllib.request.urlopen(request).read().decode())
    samples = {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}
    assert samples["router_requests_total", "a", "hermes", "ok"] == 1
    assert samples["router_live_model", "a"] == 1


@pytest.mark.parametrize("room", [1, 2])
def test_memory_decides_between_a_swap_and_side_by_side(serve, room):
    router, backend = serve(ScriptedModel("a", "b", kind="units", room=room))
    served = stream_across_flips(
        router.url, TOKENS["laptop"], lambda m: router.tell("use", model=m), "ab", 2, 20, pace=0.01
    )
    assert all(served.values())
    assert backend.most_loaded == room
    assert not backend.unloaded_while_busy
    eventually(lambda: backend.loaded == {"a"})


def test_a_flip_proves_and_warms_before_it_switches(serve):
    router, backend = serve()
    tools, system = [{"type": "function", "function": {"name": "t"}}], {"role": "system", "content": "You are Hermes."}
    router.ask(
        {"model": "ai-default", "tools": tools, "messages": [system, *chat("private")["messages"]]}, client="hermes"
    )
    router.tell("use", model="b")
    proof, warming = (request.body for request in backend.requests if request.body["model"] == "b")
    assert proof["tools"][0]["function"]["name"] == "get_weather"
    assert (warming["messages"][0], warming["tools"], warming["max_tokens"]) == (system, tools, 1)


def test_a_flip_that_changes_nothing_is_skipped(serve):
    router, backend = serve()
    router.tell("use", model="a")
    router.tell("auto")
    assert len(backend.requests) == 1


@pytest.mark.parametrize("room", [1, 2])
def test_a_model_that_fails_its_proof_leaves_the_old_one_serving(serve, room):
    router, backend = serve(ScriptedModel("a", "b", kind="units", room=room))
    backend.no_tools.add("b")
    status, reply = router.tell("use", model="b")
    assert status == 409
    assert "asked for a tool call" in reply["error"]["message"]
    assert (router.show()["model"], router.show()["mode"], backend.loaded) == ("a", "auto", {"a"})


def test_a_scheduled_model_with_too_little_context_is_refused_with_the_remedy(serve):
    small = serve.also(ScriptedModel("c", kind="ollama", context=4096))
    router, backend = serve()
    models = {"a": {"url": backend.url, "model": "a"}, "c": {"url": small.url, "model": "c"}}
    router.configure(brain_models=models, brain_rotation=[{"at": "00:00", "model": "c"}])
    _, brain = router.tell("sync")
    assert (brain["model"], brain["wanted"]) == ("a", "c")
    assert "OLLAMA_CONTEXT_LENGTH=64000" in brain["trouble"]
    assert not small.loaded


def test_a_swap_is_given_up_before_a_held_request_could_time_out(serve):
    router, _ = serve(ScriptedModel("a", "b", kind="units", room=1), brain_timeout="2s")
    with ThreadPoolExecutor() as pool:
        long = pool.submit(streamed, router, chat(script({"words": 40, "pace": 0.1})))
        eventually(lambda: router.show()["running"], every=0.01)
        flip = pool.submit(router.tell, "use", model="b")
        while not flip.done():
            assert router.ask(chat("held"))[1]["model"] == "a"
        assert "would have held requests" in flip.result()[1]["error"]["message"]
        assert len(long.result()) == 40


def test_a_dead_backend_falls_back_and_returns(serve):
    spare = serve.also(ScriptedModel("c"))
    router, backend = serve()
    models = {"a": {"url": backend.url, "model": "a"}, "c": {"url": spare.url, "model": "c"}}
    router.configure(brain_models=models)
    router.tell("sync")
    backend.stop()
    assert router.ask(chat("hi"))[1]["model"] == "c"
    assert "nothing answers" in eventually(lambda: router.show()["trouble"])
    backend.start()
    router.settles_on("a")


def test_a_router_killed_in_a_swap_recovers(serve):
    router, backend = serve(ScriptedModel("a", "b", kind="units", room=1, load_seconds=0.3))
    with ThreadPoolExecutor() as pool:
        pool.submit(router.tell, "use", model="b")
        eventually(lambda: not backend.loaded, every=0.01)
        router.kill()
    assert router.start().ask(chat("hi"))[1]["model"] == "a"
    assert backend.loaded == {"a"}


def test_a_choice_and_a_pause_outlive_the_router(serve):
    router, backend = serve(ScriptedModel("a", "b", kind="ollama"))
    router.tell("use", model="b")
    router.kill()
    assert (router.start().show()["model"], backend.loaded) == ("b", {"b"})
    router.tell("pause")
    router.kill()
    assert router.start().ask(chat("hi"))[1]["error"]["code"] == "paused"
    assert not backend.loaded
    assert router.tell("auto")[1]["model"] == "a"


@pytest.mark.parametrize("verb", ["use", "auto"])
def test_a_request_waits_for_the_model_once_a_pause_is_being_ended(serve, verb):
    router, _ = serve(ScriptedModel("a", kind="units", load_seconds=1))
    router.tell("pause")
    with ThreadPoolExecutor() as pool:
        pool.submit(router.tell, verb, model="a")
        eventually(lambda: router.show()["changing"], every=0.01)
        assert router.ask(chat("hi"))[0] == 200


def test_a_pause_stands_if_the_model_that_should_end_it_fails(serve):
    router, backend = serve(ScriptedModel("a", "b", kind="units"))
    router.tell("pause")
    backend.no_tools.add("b")
    assert router.tell("use", model="b")[0] == 409
    assert (router.ask(chat("hi"))[1]["error"]["code"], backend.loaded) == ("paused", set())


def test_a_backends_key_is_sent_and_the_clients_is_not(serve):
    router, _ = serve(ScriptedModel("a", key="sk-upstream"), {"api_key": "BOX_KEY"}, {"BOX_KEY": "sk-upstream"})
    assert router.ask(chat("hi"))[0] == 200


def test_a_missing_key_names_its_secret(serve):
    router, _ = serve(ScriptedModel("a", key="sk-upstream"), {"api_key": "BOX_KEY"})
    assert "secret set BOX_KEY" in router.ask(chat("hi"))[1]["error"]["message"]


def test_the_router_limits_silence_not_length_and_never_retries(serve):
    router, backend = serve(brain_timeout="1s", brain_timeout_overrides={"router": "2s"})
    with ThreadPoolExecutor() as pool:
        long = pool.submit(streamed, router, chat(script({"words": 5, "pace": 0.5})))
        assert router.ask(chat(script({"silence": 30, "say": "too late"})))[0] == 502
        assert len(long.result()) == 5
    assert len(backend.asked("too late")) == 1


def test_a_lane_serves_one_more_model_until_its_lease_ends(serve):
    router, backend = serve(ScriptedModel("a", "b", "c", kind="units", room=3))
    assert router.ask(chat("hi", model="b"))[0] == 409
    router.tell("raise", model="b", seconds=1)
    assert [router.ask(chat("hi", model=name))[1]["model"] for name in ("b", "ai-default")] == ["b", "a"]
    assert "one model at a time" in router.tell("raise", model="c", seconds=1)[1]["error"]["message"]
    eventually(lambda: backend.loaded == {"a"})


def test_running_streams_finish_when_the_router_is_stopped(serve):
    router, _ = serve()
    with ThreadPoolExecutor() as pool:
        long = pool.submit(streamed, router, chat(script({"words": 8, "pace": 0.1})))
        eventually(lambda: router.show()["running"], every=0.01)
        router.process.terminate()
        assert len(long.result()) == 8
    assert router.process.wait(5) == 0


def test_memorys_work_waits_for_a_turn_to_end(tmp_path):
    with ScriptedModel("a") as model, Router(tmp_path, brain_models={"a": {"url": model.url, "model": "a"}}) as router:
        with ThreadPoolExecutor() as pool:
            pool.submit(router.ask, chat(script({"silence": 1, "say": "first call"})))
            eventually(lambda: model.asked("first call"), every=0.01)
            background = pool.submit(router.ask, chat("in the background"), client="hermes.memory")
            eventually(lambda: model.asked("first call")[0].ended, every=0.01)
            router.ask(chat(script({"silence": 0.3, "say": "second call"})))
        assert background.result()[0] == 200
        assert model.asked("in the background")[0].started > model.asked("second call")[0].ended


def test_an_agents_helper_may_choose_the_model_and_nothing_else(tmp_path):
    with ScriptedModel("a") as model, Router(tmp_path, brain_models={"a": {"url": model.url, "model": "a"}}) as router:
        asked = [("hermes.operator", "use"), ("hermes.operator", "pause"), ("hermes", "use")]
        replies = [post(f"{router.root}/brain/{verb}", {"model": "a"}, TOKENS[client])[0] for client, verb in asked]
        assert replies == [200, 403, 403]
