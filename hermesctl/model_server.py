"""Ask a server that exists already what it offers, for `init --model-url`."""

import re
from contextlib import suppress
from typing import Any

from hermes_sidecars import http
from hermes_sidecars.errors import Problem
from hermesctl.settings.mistakes import Mistake
from hermesctl.settings.models import CAPABLE_PARAMETERS, base_url


def describe(address: str, model: str | None, api_key: str | None) -> dict[str, Any]:
    """An entry for brain_models."""
    try:
        url = base_url(address, ("--model-url",)).geturl()
    except Mistake as mistake:
        raise Problem(str(mistake)) from None
    listed = {}
    try:
        listed = {entry["id"]: entry for entry in http.request(f"{url}/models")["data"] or []}
    except (Problem, LookupError, TypeError, ValueError) as error:
        if not model:
            raise Problem(f"could not list the server's models: {error}. Start it, or name one with --model.") from None
    chat = [name for name in listed if "embed" not in name.lower()]
    if not model and not chat:
        raise Problem(f"{url} offers no chat model. Load one, or name one with --model.")
    entry: dict[str, Any] = {"url": url, "model": (model := model or chat[0])}
    parameters = listed.get(model, {}).get("meta", {}).get("n_params")  # llama.cpp's.
    if listed and not parameters:
        with suppress(Problem, LookupError, TypeError, ValueError):
            shown = http.request(re.sub("/v1$", "/api/show", url), body={"model": model})  # Ollama's.
            parameters = shown["model_info"]["general.parameter_count"]
    entry |= {"starter": True} if parameters and parameters < CAPABLE_PARAMETERS else {}
    return entry | ({"api_key": api_key} if api_key else {})
