"""Write `.env` so that Hermes reads each value back byte for byte."""

import re
from collections.abc import Mapping

OUR_NAMES = "ROUTER_TOKEN", "FIELDKIT_TOKEN", "BROKER_TOKEN", "HINDSIGHT_API_KEY", "SPLUNK_MCP_TOKEN"
MAX_VALUE_BYTES = 64 << 10
# .env overrides the environment, and these would move the shell, the home or the interpreter.
_RESERVED = re.compile(r"(HERMES_|TERMINAL_|LD_|PYTHON).*|(HTTPS?|ALL|NO)_PROXY|GIT_DIR|PATH|HOME|USER|SHELL|TMPDIR")
_CREDENTIAL = re.compile(r".*_(KEY|TOKEN|SECRET)")
_ALLOWLIST = re.compile(r".*_(ALLOWED_USERS|ALLOW_ALL_USERS)")
_SHAPES = {
    "SLACK_BOT_TOKEN": (r"xoxb-[\w-]+", "the Bot User OAuth Token, which begins xoxb-"),
    "SLACK_APP_TOKEN": (r"xapp-[\w-]+", "an app-level token, which begins xapp-"),
    "TELEGRAM_BOT_TOKEN": (r"\d+:[\w-]+", "BotFather's token, like 123456:ABC"),
    "GITHUB_APP_KEY": (r"(?s)\s*-----BEGIN (RSA )?PRIVATE KEY-----.+", "the App's private key. Pipe in its .pem file"),
    "GITHUB_PAT": (r"(github_pat|ghp)_\w+", "a personal access token, which begins github_pat_ or ghp_"),
    "CONTEXT7_API_KEY": (r"ctx7sk[\w-]+", "a key that begins ctx7sk"),
    "CODEX_AUTH_JSON": (r'(?s)\s*\{.*"(tokens|OPENAI_API_KEY)".*\}\s*', "the auth.json that `codex login` wrote"),
    "ALERT_WEBHOOK": (r"https?://[^\s/]+\S*", "a URL, which begins https:// or http://"),
    "BACKUP_SSH_KEY": (r"(?s)\s*-----BEGIN [A-Z ]*PRIVATE KEY-----.+", "a private SSH key. Pipe in its file"),
    "API_SERVER_KEY": (r"\S{16,}", "16 characters or more, with no space. Try: openssl rand -hex 32"),
}
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"})


def refusal_of_name(name: str) -> str | None:
    if not re.fullmatch(r"[A-Z][A-Z0-9_]{0,127}", name):
        return "isn't a variable's name. Use capitals, digits and underscores, like SLACK_BOT_TOKEN"
    if name in OUR_NAMES or _RESERVED.fullmatch(name):
        return "is reserved for Hermes's own setup. Choose another name"
    if _ALLOWLIST.fullmatch(name):
        return "would replace the users of hermes_agent_platforms. List them there"
    return None


def trimmed(name: str, value: str) -> str:
    """No token begins or ends with a space, but a pasted one may. A password can, and keeps it."""
    is_token = _CREDENTIAL.fullmatch(name) or name in _SHAPES
    return value.strip() if is_token and "\n" not in value.strip() else value


def refusal_of_value(name: str, value: str) -> str | None:
    if not value:
        return "is empty"
    if len(value.encode()) > MAX_VALUE_BYTES:
        return f"is longer than {MAX_VALUE_BYTES >> 10} KiB"
    if "\0" in value:
        return "has a NUL byte, which no environment can hold. If it is UTF-16, save it as UTF-8"
    if _CREDENTIAL.fullmatch(name) and not value.isascii():
        return "has characters outside ASCII, which Hermes strips from a _KEY, _TOKEN or _SECRET. Copy it again"
    if name in _SHAPES and not re.fullmatch(_SHAPES[name][0], value):
        return f"is of the wrong kind. It must be {_SHAPES[name][1]}"
    return None


def render(values: Mapping[str, str]) -> str:
    return "".join(f'{name}="{_quote(value)}"\n' for name, value in sorted(values.items()))


def _quote(value: str) -> str:
    # python-dotenv has no escape for `${`, but `${:-X}`, a nameless variable's default, gives X.
    text = value.translate(_ESCAPES).replace("${", "${:-$}{")
    # Hermes takes a variable's name inside a value for a lost line break, and splits the line there.
    text = re.sub(r"(?<![A-Z0-9_])[A-Z0-9_]+=", lambda m: m[0][:-1] + "${:-=}" if "_" in m[0] else m[0], text)
    # A final backslash would seem to escape the closing quote.
    return text + "${:-}" if value.endswith("\\") else text
