"""Small JSON requests to our own services. The standard library starts faster than any client, and `status` waits."""

import http.client
import json
import ssl
import urllib.error
import urllib.request
from typing import Any

from hermes_sidecars.errors import Problem

TRUST = "/etc/ssl/certs/ca-certificates.crt"
"""The host's own authorities. Our Python would otherwise use the list that it came with."""


def request(url: str, token: str | None = None, body: Any = None, timeout: float = 5, ca: str = "") -> Any:
    """GET, or POST if there is a body. Of an event stream, the last event is returned."""
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    data = None if body is None else json.dumps(body).encode()
    try:
        with _opener(url, ca).open(urllib.request.Request(url, data, headers), timeout=timeout) as response:
            text = response.read()
            if response.headers.get_content_type() == "text/event-stream":
                text = [line[5:] for line in text.splitlines() if line.startswith(b"data:")][-1]
            return json.loads(text)
    except urllib.error.HTTPError as error:
        said = error.read(2000).decode(errors="replace")
        try:
            said = json.loads(said)["error"]["message"]
        except ValueError, LookupError, TypeError:
            said = f"{url} answered {error.code}: {said[:300]}"
        raise Problem(said) from None
    except (OSError, http.client.HTTPException) as error:
        raise Problem(f"{url} doesn't answer: {getattr(error, 'reason', error)}") from None


def _opener(url: str, ca: str) -> urllib.request.OpenerDirector:
    """No proxy, no redirect that could carry a token away, and no loading of the system's certificates for HTTP."""
    opener = urllib.request.OpenerDirector()
    secure = url.startswith("https:")
    transport = urllib.request.HTTPSHandler(context=ssl.create_default_context(cadata=ca or None)) if secure else None
    opener.add_handler(transport or urllib.request.HTTPHandler())
    opener.add_handler(urllib.request.HTTPErrorProcessor())
    opener.add_handler(urllib.request.HTTPDefaultErrorHandler())
    return opener
