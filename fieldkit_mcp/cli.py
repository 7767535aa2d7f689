"""`fieldkit-mcp`: serve the tools on standard input and output, or on HTTP."""

import argparse
from pathlib import Path

from fieldkit_mcp.workbench import Workbench


def main() -> None:
    parser = argparse.ArgumentParser(prog="fieldkit-mcp", description=__doc__)
    parser.add_argument("--root", action="append", type=Path, help="a folder that tools may use (default: this one)")
    parser.add_argument("--listen", metavar="HOST:PORT", help="serve HTTP at /mcp instead of stdio")
    parser.add_argument("--tokens", type=Path, metavar="FILE", help='with --listen: JSON, {"client": "token"}')
    arguments = parser.parse_args()
    if arguments.listen and not arguments.tokens:
        parser.error("--listen needs --tokens")

    from fieldkit_mcp.server import build_mcp_server, http_app

    server = build_mcp_server(Workbench(arguments.root or [Path.cwd()]))
    if arguments.listen:
        import uvicorn

        host, _, port = arguments.listen.rpartition(":")
        uvicorn.run(http_app(server, arguments.tokens), host=host, port=int(port), log_level="warning")
    else:
        server.run()
