"""Give each candidate the same tool-calling tasks, and name the one that `best` should follow."""

import json
import math
import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fieldkit_mcp.trace import AgentRun, ToolCall, tool_call_reliability
from hermes_sidecars.errors import Problem
from hermes_sidecars.files import read_json
from hermes_sidecars.router import remote

TASKS = Path("/etc/llm-router/bakeoff.json")
SIGNIFICANCE = 0.05
WORTHWHILE_SPEEDUP = 1.15
LEASE_SECONDS = 900
_TYPES: dict[str, Any] = {"string": str, "integer": int, "number": int | float, "boolean": bool, "array": list}


@dataclass(frozen=True)
class Attempt:
    correct: bool
    seconds: float
    run: AgentRun

    @property
    def well_formed(self) -> bool:
        return all(call.outcome != "format_error" for call in self.run.calls)


def grade(message: dict[str, Any], task: dict[str, Any], tools: dict[str, Any], seconds: float) -> Attempt:
    calls, made = [], []
    for function in (call["function"] for call in message.get("tool_calls") or []):
        arguments = _arguments(function, tools)
        calls.append(ToolCall(function["name"], "format_error" if arguments is None else "ok", ""))
        made.append((function["name"], arguments or {}))
    content = message.get("content") or ""
    if "<tool_call>" in content:  # One that the server couldn't parse.
        calls.append(ToolCall("", "format_error", content))
    expected = task.get("calls", [])
    correct = (
        all(call.outcome == "ok" for call in calls)
        and len(made) == len(expected)
        and all(any(name == e["tool"] and _has(given, e["with"]) for name, given in made) for e in expected)
        and task.get("says", "").lower() in content.lower()
    )
    return Attempt(correct, seconds, AgentRun(tuple(calls), content))


def beats(challenger: list[Attempt], incumbent: list[Attempt]) -> bool:
    """Correctness first, then format errors, then speed. Each is compared task by task, and must be more than luck."""
    pairs = list(zip(challenger, incumbent, strict=True))
    for merit in "correct", "well_formed":
        leads = [getattr(ours, merit) - getattr(theirs, merit) for ours, theirs in pairs]
        if sum(leads) < 0:
            return False
        if _beyond_luck(leads):
            return True
    return _beyond_luck([1 if theirs.seconds > ours.seconds * WORTHWHILE_SPEEDUP else -1 for ours, theirs in pairs])


def winner(results: dict[str, list[Attempt]], incumbent: str) -> str:
    ranked = sorted(results, key=lambda name: (-sum(a.correct for a in results[name]), _median(results[name])))
    if incumbent not in results:
        return ranked[0]
    return next((name for name in ranked if beats(results[name], results[incumbent])), incumbent)


def run(candidates: list[str]) -> dict[str, Any]:
    brain, suite = remote.call("/brain"), read_json(TASKS)
    if unknown := set(candidates) - set(brain["models"]):
        raise Problem(f"there is no model {min(unknown)!r}. There are: {', '.join(brain['models'])}")
    if brain["lane"]:
        raise Problem(f"{brain['lane']} is on the lane, which the bake-off needs. Try again when it is done.")
    results, failures = {}, {}
    for name in dict.fromkeys([brain["best"], *(candidates or brain["models"])]):
        try:
            results[name] = _examine(name, suite)
        except Problem as problem:
            failures[name] = str(problem)
        finally:
            remote.call("/brain/lower", {})
    if not results:
        raise Problem("; ".join(f"{name}: {why}" for name, why in failures.items()))
    best = winner(results, brain["best"])
    remote.call("/brain/crown", {"model": best})
    rows = [
        {"model": name, "correct": sum(a.correct for a in attempts), "tasks": len(attempts)}
        | {"format_errors": tool_call_reliability([a.run for a in attempts])["tool_format_errors"]}
        | {"median_seconds": round(_median(attempts), 3)}
        for name, attempts in results.items()
    ]
    return {"winner": best, "incumbent": brain["best"], "results": rows, "failures": failures}


def _examine(name: str, suite: dict[str, Any]) -> list[Attempt]:
    tools = [{"type": "function", "function": {"name": tool, **spec}} for tool, spec in suite["tools"].items()]
    attempts, renewed = [], -math.inf
    for number, task in enumerate(suite["tasks"], 1):
        if time.monotonic() - renewed > LEASE_SECONDS / 4:  # A lease, so that the lane ends if we are killed.
            remote.call("/brain/raise", {"model": name, "seconds": LEASE_SECONDS, "borrow": True})
            renewed = time.monotonic()
        print(f"{name}: task {number} of {len(suite['tasks'])}", file=sys.stderr, flush=True)
        started = time.monotonic()
        body = {"model": name, "messages": _messages(task), "tools": tools, "max_tokens": 2048}
        message = remote.call("/v1/chat/completions", body)["choices"][0]["message"]
        attempts.append(grade(message, task, suite["tools"], time.monotonic() - started))
    return attempts


def _messages(task: dict[str, Any]) -> list[dict[str, Any]]:
    messages: list[dict[str, Any]] = [{"role": "user", "content": task["ask"]}]
    if earlier := task.get("after"):
        function = {"name": earlier["tool"], "arguments": json.dumps(earlier["with"])}
        call = {"id": "call00001", "type": "function", "function": function}
        messages.append({"role": "assistant", "content": "", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": earlier["result"]})
    return messages


def _arguments(function: dict[str, Any], tools: dict[str, Any]) -> dict[str, Any] | None:
    """A call's arguments, if the tool exists and they fit its schema."""
    try:
        schema, given = tools[function["name"]]["parameters"], json.loads(function["arguments"])
        typed = all(isinstance(value, _TYPES[schema["properties"][key]["type"]]) for key, value in given.items())
    except AttributeError, KeyError, TypeError, ValueError:
        return None
    return dict(given) if typed and given.keys() >= set(schema["required"]) else None


def _has(given: dict[str, Any], expected: dict[str, Any]) -> bool:
    return all(str(given.get(key)).strip().lower() == str(value).lower() for key, value in expected.items())


def _beyond_luck(leads: list[int]) -> bool:
    """The sign test: would a fair coin lead this often less than SIGNIFICANCE of the time?"""
    wins, decided = leads.count(1), len(leads) - leads.count(0)
    return bool(sum(math.comb(decided, k) for k in range(wins, decided + 1)) / 2**decided < SIGNIFICANCE)


def _median(attempts: list[Attempt]) -> float:
    return statistics.median(attempt.seconds for attempt in attempts)
