"""A small HTTP service, for the bearer of one token."""

import hmac
from http.server import BaseHTTPRequestHandler


class Guarded(BaseHTTPRequestHandler):
    timeout = 10

    def token(self) -> str:
        raise NotImplementedError

    def answer(self) -> tuple[int, str, bytes]:
        """The status, the media type and the body."""
        raise NotImplementedError

    def do_GET(self) -> None:
        if not hmac.compare_digest(self.headers.get("Authorization", "").encode(), f"Bearer {self.token()}".encode()):
            return self.send_error(401, "a valid bearer token is required")
        self.rfile.read(min(int(self.headers.get("Content-Length", 0)), 1024))
        status, media_type, body = self.answer()
        self.send_response(status)
        self.send_header("Content-Type", media_type)
        self.end_headers()
        self.wfile.write(body)
        return None

    do_POST = do_GET

    def log_request(self, code: int | str = "-", size: int | str = "-") -> None:
        """Only what changes something."""
        if self.command == "POST":
            super().log_request(code)
