"""Serve fieldkit's tools on standard input and output, or on HTTP. `trace FILE` reduces a Hermes export instead."""

import argparse
import json
import re
import sys
from pathlib import Path

from fieldkit_mcp.errors import Refusal
from fieldkit_mcp.specs import build_mcp_server
from fieldkit_mcp.trace import agent_runs_from_hermes_sessions, tool_call_reliability
lazy from fieldkit_mcp import transport
lazy from fieldkit_mcp.services import Service
lazy from fieldkit_mcp.workbench import Workbench

ALIAS = "ai-default"


def _path(text: str) -> Path:
    return Path(text).expanduser().resolve()  # A client's configuration has no shell to expand ~.


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="fieldkit-mcp", description=__doc__)
    add = parser.add_argument
    add("--root", action="append", type=_path, metavar="DIR", help="a folder that tools may use (default: this one)")
    add("--listen", metavar="HOST:PORT", help="serve HTTP at /mcp instead of stdio")
    add("--tokens", type=_path, metavar="FILE", help='with --listen: JSON, {"client": "token"}')
    add("--homes", type=_path, metavar="DIR", help="with --listen: give each client DIR/CLIENT as its first root")
    add("--patience", type=float, default=240, metavar="SECONDS", help='until a call answers "still running"')
    add("--notes", type=_path, metavar="DIR", help="the notes that ask_second_brain searches")
    add("--brain", metavar="URL[#MODEL]", help=f"an OpenAI-compatible server (default model: {ALIAS})")
    add("--embedder", metavar="URL[#MODEL]", help="default: the brain's")
    add("--reranker", metavar="URL[#MODEL]", help="default: the brain's")
    add("--key-file", type=_path, metavar="FILE", help="the API key of the brain's server")
    add("--neighbour", action="append", metavar="MODEL", help="a model of the router's that shares this device")
    trace = parser.add_subparsers(dest="command").add_parser("trace", help="print the reliability figures as JSON")
    trace.add_argument("file", help="from `hermes sessions export`, or - for standard input")
    return parser


def _serve(arguments: argparse.Namespace) -> None:
    def service(text: str | None) -> Service | None:
        if not text:
            return None
        if not (parts := re.fullmatch(r"(https?://[^/#\s]+)(/[^#\s]*?)?/?(?:#(.+))?", text)):
            raise Refusal(f"{text!r} is not an address like http://box:8080/v1")
        same_server = re.match(rf"{re.escape(parts[1])}([/#]|$)", arguments.brain or "")
        url = parts[1] + ((parts[2] or "").rstrip("/") or "/v1")
        return Service(url, parts[3] or ALIAS, arguments.key_file if same_server else None)

    roots = arguments.root or ([] if arguments.homes and arguments.listen else [Path.cwd()])
    if not (first := arguments.homes or roots[0]).is_dir():
        raise Refusal(f"{first} is not a folder")
    if arguments.listen and not (arguments.tokens and re.fullmatch(r".*:\d{1,5}", arguments.listen)):
        raise Refusal('--listen takes HOST:PORT, and needs --tokens: a JSON file of {"client": "token"}')
    models = (service(text or arguments.brain) for text in (arguments.brain, arguments.embedder, arguments.reranker))
    brain, embedder, reranker = models
    bench = Workbench(
        roots,
        arguments.notes,
        brain,
        embedder,
        reranker,
        arguments.neighbour or [],
        arguments.patience,
        arguments.homes,
    )
    if arguments.listen:
        transport.serve(build_mcp_server(bench), arguments.listen, arguments.tokens)
    else:
        build_mcp_server(bench).run()


def main() -> None:
    arguments = _parser().parse_args()
    try:
        if arguments.command:
            runs = agent_runs_from_hermes_sessions("/dev/stdin" if arguments.file == "-" else arguments.file)
            print(json.dumps(tool_call_reliability(runs), indent=2))
        else:
            _serve(arguments)
    except (Refusal, OSError) as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
