"""Slack's Web API, for when the gateway can't be asked."""

import ssl
from typing import Any

lazy from slack_sdk import WebClient
lazy from slack_sdk.errors import SlackApiError

from hermes_sidecars.errors import Problem
from hermes_sidecars.http import TRUST


def call(token: str, method: str, seconds: int, **fields: Any) -> Any:
    client = WebClient(token, timeout=seconds, ssl=ssl.create_default_context(cafile=TRUST))
    try:
        return getattr(client, method)(**fields)
    except SlackApiError as refusal:
        raise Problem(f"Slack answers {refusal.response.get('error')}") from None
    except OSError as error:
        raise Problem(f"Slack can't be reached: {error}") from None
