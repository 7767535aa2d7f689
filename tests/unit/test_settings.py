"""What a site's files mean, and how a wrong one is refused. No host is touched."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fieldkit_mcp import hardware
from hermes_sidecars.errors import Problem
from hermesctl import play
from hermesctl.settings import defaults, durations, rotation, timeouts
from hermesctl.site import Site
from hermesctl.store import survey
from tests.ggufs import write_gguf

TWO = """brain_models:
  large: {url: "http://box:8000/v1", model: big}
  qwen3: {url: "box:11434", model: qwen3:8b}
"""
CLEAN = TWO + 'brain_rotation:\n  - {at: "00:00", model: large}\n  - {at: "12:00", model: qwen3}\nbrain_timeout: 90m\n'
MEMINFO = "MemTotal: 125000000 kB\nMemAvailable: 100000000 kB\n"


@pytest.fixture
def plan(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "USER_CACHE", tmp_path / "cache")
    site = Site(tmp_path / "site")
    site.create("local")

    def load(text, file="group_vars/all.yml"):
        (site.folder / file).parent.mkdir(exist_ok=True)
        (site.folder / file).write_bytes(text if isinstance(text, bytes) else text.encode())
        return play.plans(site)[0]

    return load


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff---\n" + CLEAN,
        CLEAN.replace('"12:00"', "12:00").replace('"00:00"', "0:00"),
        CLEAN.replace('"12:00"', "12pm").replace('"00:00"', "midnight"),
        CLEAN.replace('"12:00"', "12:00:00 UTC").replace("model: large", "model: Large"),
        CLEAN.replace("90m", "1h 30min").replace("8000/v1", "8000/v1/"),
        CLEAN + "hermes_agent_config:\nhermes_agent_secrets:\n",
        CLEAN.replace("90m", '"{{ _minutes }}m"') + "_minutes: 90\n",
    ],
)
def test_a_file_as_people_type_it_means_what_the_clean_one_does(plan, text):
    assert plan(text).brain.for_router({}, None) == plan(CLEAN).brain.for_router({}, None)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("brain_timout: 5m", [":1: brain_timout", 'Did you mean "brain_timeout"']),
        ("brain_timeout: 30", ['"30"', "unit"]),
        ("brain_timeout: 1:30", ['"1:30"', "unit"]),
        ("brain_timeout: 5m\nbrain_timeout: 6m", [":2:", "line 1 too"]),
        ("brain_timeout:5m", ["space after each colon"]),
        ("brain_models:\n\tx: 1", [":2:", "not tabs"]),
        ("brain_timeout: 5m".encode("utf-16"), ["Save it as UTF-8"]),
        ("brain_models: [a]", ["must be a mapping"]),
        ("brain_models: {no: {source: a/b}}", ["brain_models.no", "quotes"]),
        ("brain_models: {a: {sorce: a/b}}", ["brain_models.a.sorce", '"source"']),
        ("brain_models: {a: {source: /no/such.gguf}}", ["nothing at /no/such.gguf"]),
        ("brain_models: {a: {source: a/b, context: 32768}}", ["context is 32768", "64000"]),
        ("brain_models: {a: {source: a/b, host: spark}}", ["not in gpu_hosts"]),
        ("brain_models: {'a;b': {source: a/b}}", ["can't be a model's name"]),
        ("brain_models: {a: {url: 'http://box/v1'}}", ["needs model"]),
        ("brain_models: {a: {url: 'ftp://box', model: m}}", ["not an address"]),
        ("brain_models: {a: {source: a/b, sampling: {temperature: {min: 1, default: 0, max: 2}}}}", ["rising order"]),
        (TWO + "brain_rotation: []", ["is empty"]),
        (TWO + "brain_rotation: [{at: 9am, model: large}, {at: 9:00, model: qwen3}]", ["[1].at is 09:00", "[0].at"]),
        (
            TWO + "brain_rotation:\n- {at: 1:00, model: large}\n- {at: 2:00, model: qwen}",
            [":6: brain_rotation[1].model", '"qwen3"'],
        ),
        (TWO + "brain_rotation: [{at: 12, model: large}]", ['"12"', "time of day"]),
        (TWO + "brain_rotation: [{at: 25:00, model: large}]", ['"25:00"']),
        ("brain_timeout_overrides: {router: 10m}", ["router is 600 s", "1800 s"]),
        ("brain_timeout_overrides: {router: 2h, serving: 1h}", ["serving is 3600 s"]),
        ("hermes_agent_config: {providers: {custom: {stale_timeout_seconds: 9999}}}", ["router gives up at 1860"]),
        ("hermes_agent_config: {agent: {max_turn: 5}}", ["agent.max_turn", '"max_turns"']),
        ("hermes_agent_config: {agnet: {}}", ['"agent"']),
        ("hermes_agent_config: {lsp: {enabled: 'false'}}", ["true or false"]),
        ("hermes_agent_config: {terminal: {backend: local}}", ["hermes-shell"]),
        ("hermes_agent_config: {agent: {system_prompt: 'Say {{ name }}'}}", ["!unsafe"]),
        ("hermes_agent_mcp_servers: {n: {url: 'http://n/${KEY}'}}", ["Add KEY to hermes_agent_secrets"]),
        ("hermes_agent_mcp_servers: {n: {url: u, tools: {include: []}}}", ["reads as all"]),
        ("hermes_agent_secrets: [TERMINAL_ENV]", ["reserved"]),
        ("hermes_agent_toolset: everything", ["auto, full, lean"]),
        ("_a: " + "[" * 40 + "]" * 40, ["deeper than 32"]),
        pytest.param("_a: " + "[" * 50_000, ["nesting depth"], id="absurdly deep"),
        ("_a: &a [*a]", ["fewer aliases"]),
        ("_0: &0 [x]\n" + "".join(f"_{n}: &{n} [{f'*{n - 1}, ' * 9}]\n" for n in range(1, 12)), ["fewer aliases"]),
        ("#" * (2 << 20), ["larger than 1 MiB"]),
    ],
    ids=lambda value: str(value)[-40:],
)
def test_a_wrong_setting_is_refused_with_its_file_and_its_fix(plan, text, words):
    with pytest.raises(Problem) as refusal:
        plan(text)
    for word in ["group_vars/all.yml", *words]:
        assert word in str(refusal.value)


@pytest.mark.parametrize(
    "text",
    [
        "brain_models: {a: {url: 'http://box', model: m, api_key: sk-hunter2}}",
        "brain_models: {a: {url: 'http://me:hunter2@box', model: m}}",
        "hermes_agent_mcp_servers: {n: {url: u, headers: {Authorization: Bearer hunter2}}}",
    ],
)
def test_a_secret_in_the_settings_is_refused_and_not_repeated(plan, text):
    with pytest.raises(Problem, match="secret") as refusal:
        plan(text)
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        ("group_vars/al.yml", "brain_timeout: 5m", 'Did you mean "all"'),
        ("host_vars/hermes.yml", "brain_timeout: 5m", "Set it once"),
        ("hosts.yml", "agent: {hosts: {hermes: }}", "misspelt"),
    ],
)
def test_a_setting_in_the_wrong_place_is_refused(plan, file, text, words):
    with pytest.raises(Problem, match=words):
        plan(text, file)


def test_text_marked_unsafe_stays_text(plan):
    values = plan("hermes_agent_config: {agent: {system_prompt: !unsafe 'Say {{ name }}'}}").own.values
    assert values["hermes_agent_config"]["agent"]["system_prompt"] == "Say {{ name }}"


def test_a_capable_model_needs_the_context_that_hermes_does(plan, tmp_path):
    model = f"source: {write_gguf(tmp_path / 'm.gguf', context=32768)}"
    assert plan(f"brain_models: {{m: {{{model}}}}}").survey()["starter"]
    with pytest.raises(Problem, match="trained for 32768"):
        plan(f"brain_models: {{m: {{{model}, starter: false}}}}").survey()


def test_a_model_whose_cache_wont_fit_is_refused(plan, tmp_path):
    model = f"source: {write_gguf(tmp_path / 'm.gguf', layers=1000)}, context: 16000000"
    with pytest.raises(Problem, match=r"all.yml:1: brain_models.m needs \d+.\d GB: 0.0 GB of weights"):
        plan(f"brain_models: {{m: {{{model}}}}}").survey()


@given(st.integers(0, 99), st.integers(0, 59), st.integers(1, 59))
def test_durations_add_up(hours, minutes, seconds):
    assert durations.seconds(f"{hours}H {minutes} min{seconds}s", ()) == hours * 3600 + minutes * 60 + seconds


@given(st.times())
def test_both_clocks_give_the_same_time(time):
    assert rotation.time_of_day(f"{time:%I:%M %p}", ()) == rotation.time_of_day(f"{time:%-H:%M}", ()) == f"{time:%H:%M}"


@given(st.integers(1, 7 * 86400))
def test_the_client_always_gives_up_first(seconds):
    chain = timeouts.derive(f"{seconds}s", {})
    assert seconds == chain.client < chain.router < chain.serving < chain.for_roles()["stop"]
    assert chain.hermes_environment()["HERMES_CRON_TIMEOUT"] > timeouts.ATTEMPTS * chain.client


@pytest.mark.parametrize(
    ("nvidia_smi", "gigabytes", "unified", "large"),
    [
        ("", 128, False, "granite"),
        ("NVIDIA GeForce RTX 3060, 12288, 12000, 8.6\n", 12, False, "granite"),
        ("NVIDIA GeForce RTX 4090, 24564, 24000, 8.9\n", 25, False, "Qwen3-30B"),
        ("NVIDIA RTX A6000, 49140, 49000, 8.6\n" * 2, 103, False, "gpt-oss-120b"),
        ("NVIDIA GB10, [N/A], [N/A], 12.1\n", 128, True, "gpt-oss-120b"),
    ],
)
def test_the_default_pair_follows_the_gpu(nvidia_smi, gigabytes, unified, large):
    found = hardware.parse("x86_64", "", MEMINFO, nvidia_smi)
    assert (found.memory // 10**9, found.unified) == (gigabytes, unified)
    assert large in defaults.models_for(found)["large"]["source"]


@pytest.mark.parametrize(
    ("architecture", "nvidia_smi", "build"),
    [
        ("x86_64", "", "llama"),
        ("x86_64", "L4, 23034, 23000, 8.9", "llama-cuda"),
        ("aarch64", "GB10, [N/A], [N/A], 12.1", "llama-tuned"),
    ],
)
def test_the_build_follows_the_gpu(plan, monkeypatch, architecture, nvidia_smi, build):
    monkeypatch.setattr(hardware, "detect", lambda: hardware.parse(architecture, "", MEMINFO, nvidia_smi))
    assert plan("").brain.llama("gpu").name == build
