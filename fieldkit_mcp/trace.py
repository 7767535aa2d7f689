"""Reduce `hermes sessions export` to what each run did with its tools."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from fieldkit_mcp.errors import Refusal

Outcome = Literal["ok", "tool_error", "format_error", "no_result"]
_BAD_ARGUMENTS = re.compile(r"validation errors? for|Invalid JSON|invalid arguments", re.IGNORECASE)
_UNPARSED = re.compile(r"\s*(<tool_call>|<function=|\[TOOL_CALLS\]|<\|tool_call)")
# Hermes writes these as the user, to push a run along. They begin no new one.
_NUDGES = "[System: ", "You just executed tool calls but", "You've reached the maximum number of tool-calling"
_ROLES = "user", "assistant", "tool", "system", "developer", "session_meta"
MAX_SESSION_CHARACTERS = 256 << 20


@dataclass(frozen=True)
class ToolCall:
    name: str
    outcome: Outcome
    result: str


@dataclass(frozen=True)
class AgentRun:
    """What followed one user message."""

    calls: tuple[ToolCall, ...]
    answer: str | None
    """None if the run died."""


def agent_runs_from_hermes_sessions(sessions: str | Path | Iterable[Mapping[str, Any]]) -> list[AgentRun]:
    """From an export's path, or from its sessions."""
    if isinstance(sessions, str | Path):
        return list(_read(Path(sessions)))
    return [_run(rows) for session in sessions for rows in _turns(session["messages"])]


def tool_call_reliability(runs: list[AgentRun]) -> dict[str, float | None]:
    errors = [sum(call.outcome == "format_error" for call in run.calls) for run in runs]
    attempts = sum(len(run.calls) for run in runs)
    return {
        "n_runs": len(runs),
        "tool_calls": attempts - sum(errors),
        "tool_format_errors": sum(errors),
        "format_error_rate": sum(errors) / attempts if attempts else 0.0,
        "clean_run_rate": errors.count(0) / len(runs) if runs else None,
        "finished_rate": sum(run.answer is not None for run in runs) / len(runs) if runs else None,
    }


def _read(export: Path) -> Iterator[AgentRun]:
    number = 0
    with export.open(encoding="utf-8-sig") as lines:
        try:
            while line := lines.readline(MAX_SESSION_CHARACTERS):
                number += 1
                if len(line) == MAX_SESSION_CHARACTERS:
                    raise Refusal(f"{export}:{number}: this session is over {len(line) >> 20} MiB. Leave it out.")
                yield from agent_runs_from_hermes_sessions([json.loads(line, strict=False)] if line.strip() else [])
        except UnicodeDecodeError:
            raise Refusal(f"{export} is not UTF-8 text. Export it again, or save it as UTF-8.") from None
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            cause = f"{error.msg} at column {error.colno}" if isinstance(error, json.JSONDecodeError) else repr(error)
            raise Refusal(
                f"{export}:{number}: this line is not a whole session of `hermes sessions export` ({cause})"
            ) from None


def _turns(rows: Iterable[Mapping[str, Any]]) -> Iterator[list[Mapping[str, Any]]]:
    turn: list[Mapping[str, Any]] = []
    for row in rows:
        if row["role"] not in _ROLES:
            raise ValueError(f"unknown role {row['role']!r}")
        if row["role"] == "user" and turn and not str(row.get("content")).startswith(_NUDGES):
            yield turn
            turn = []
        if turn or row["role"] == "user":
            turn.append(row)
    if turn:
        yield turn


def _run(rows: list[Mapping[str, Any]]) -> AgentRun:
    results = {row.get("tool_call_id"): row for row in rows if row["role"] == "tool"}
    calls = tuple(
        _call(call["function"]["name"], results.get(call.get("id")))
        for row in rows
        for call in row.get("tool_calls") or []
    )
    # A call that the server couldn't parse stays in the reply's text.
    unparsed = [row for row in rows if row["role"] == "assistant" and _UNPARSED.match(str(row.get("content")))]
    calls += tuple(ToolCall("", "format_error", row["content"]) for row in unparsed)
    # end_reason says agent_close even after a failure. The last row is what tells.
    finished = rows[-1]["role"] == "assistant" and not rows[-1].get("tool_calls") and rows[-1] not in unparsed
    return AgentRun(calls, (rows[-1].get("content") or None) if finished else None)


def _call(name: str, row: Mapping[str, Any] | None) -> ToolCall:
    if row is None:
        return ToolCall(name, "no_result", "")
    content = str(row.get("content") or "")
    if not row.get("tool_name"):  # Hermes answered by itself, and ran nothing.
        return ToolCall(name, "format_error", content)
    try:  # An MCP tool's JSON comes inside a notice that it is untrusted.
        reply, _ = json.JSONDecoder().raw_decode(content, max(content.find("{"), 0))
    except ValueError, RecursionError:
        reply = None
    if not isinstance(reply, dict):
        return ToolCall(name, "ok", content)
    if error := reply.get("error"):
        return ToolCall(name, "format_error" if _BAD_ARGUMENTS.search(str(error)) else "tool_error", str(error))
    return ToolCall(name, "ok", str(reply.get("result", content)))
