import json
import ssl
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import pytest

from tests.sites import eventually
from tests.standins import canary, github, services, slack
from tests.standins.internet import certificate, reachable
from tests.standins.model import ScriptedModel

NAMES = """
198.51.100.7 allowed.test other.test pots.test search.test
10.99.0.7 inner.test
"""


@pytest.fixture(scope="session")
def world(site, tmp_path_factory):
    """An agent with every outside service switched on, each a stand-in that was in place first."""
    site.on("hermes", "cat >> /etc/hosts", NAMES)
    site.on(
        "hermes",
        "cat > /root/canary.py; systemd-run -u canary python3 /root/canary.py",
        Path(canary.__file__).read_text(),
    )
    splunk, machine = services.Splunk(), site.state["hosts"]["hermes"]["machine"]
    ca, *served = certificate(tmp_path_factory.mktemp("splunk") / "ca.pem", f"IP:{machine}")
    splunk.host, splunk.tls = machine, ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    splunk.tls.load_cert_chain(*served)
    with ExitStack() as stack:
        public = {
            "slack": slack.Slack,
            "github": github.GitHub,
            "context7": services.Context7,
            "openai": services.OpenAI,
        }
        world = SimpleNamespace(**{name: stack.enter_context(reachable(site, kind())) for name, kind in public.items()})
        world.splunk, world.model = stack.enter_context(splunk), stack.enter_context(ScriptedModel("a"))
        site.configure(
            brain_models={"a": {"url": world.model.url, "model": "a"}},
            brain_timeout="30s",
            memory_hindsight=False,
            hermes_agent_platforms={"slack": world.slack.settings()},
            hermes_agent_profiles={"potter": None},
            hermes_agent_config={
                "kanban": {"dispatch_interval_seconds": 1},
                "approvals": {"mode": "off", "cron_mode": "approve"},
                "compression": {"enabled": False},
                "auxiliary": {"title_generation": {"enabled": False}},
            },
            fabric_enabled=True,
            egress_shell=["allowed.test:80"],
            egress_web=True,
            egress_search="http://search.test",
            github_app_id=github.APP_ID,
            github_repositories={"acme/docs": None},
            github_issues={"acme/docs": {"project": 4, "status": "Todo"}},
            codex_enabled=True,
            codex_daily=1,
            context7_enabled=True,
            splunk_url=f"https://{machine}:{splunk.port}/services/mcp",
            splunk_user="agent",
            splunk_ca=str(ca),
        )
        (key := ca.with_name("app.pem")).write_text(github.APP_KEY)
        site.typed("./run secret set GITHUB_APP_KEY < app.private-key.pem", {"app.private-key.pem": key})
        site.typed("./run secret set GITHUB_PAT", stdin=github.PAT)
        site.typed("./run secret set SPLUNK_ADMIN_PASSWORD", stdin=services.ADMIN_PASSWORD)
        for name, value in (
            slack.TOKENS | {"CODEX_AUTH_JSON": json.dumps({"OPENAI_API_KEY": world.openai.KEY})}
        ).items():
            site.on("vault", f"vault kv put hermes/agents/hermes/{name} value=-", value)
        site("up")
        site.hold()
        eventually(
            lambda: site.on("hermes", "hermes-host sync; grep -c SPLUNK /var/lib/hermes/home/.env; true").endswith("1")
        )
        yield world
