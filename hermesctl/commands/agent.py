"""ask, chat, gate."""

import json
import re
import sys
from argparse import Namespace
from dataclasses import dataclass

from fieldkit_mcp.trace import AgentRun, agent_runs_from_hermes_sessions, tool_call_reliability
from hermes_sidecars.agent import turns
from hermes_sidecars.errors import Problem
from hermesctl import ssh
from hermesctl.progress import step
from hermesctl.site import Site
lazy from hermesctl import play
lazy from hermesctl.commands import fabric

MAX_PROMPT_CHARACTERS = 1 << 20
GATE_TOOL = "mcp__fieldkit__measure_gguf_throughput"
# Asked for both speeds in one breath, the starter brain often gives only the first.
GATE_QUESTION = (
    "Measure the throughput of {} and answer two questions. "
    "What is the prompt processing speed? What is the generation speed?"
)
GATE_FIGURES = {
    "prompt_tokens_per_second": "What was the prompt processing speed?",
    "generation_tokens_per_second": "What was the generation speed?",
}


@dataclass(frozen=True)
class Turn:
    answer: str
    completed: bool
    model: str | None
    run: AgentRun
    session: str = ""


def ask(site: Site, arguments: Namespace) -> int:
    text = sys.stdin.read(MAX_PROMPT_CHARACTERS + 1) if arguments.text == ["-"] else " ".join(arguments.text)
    if not text.strip() or len(text) > MAX_PROMPT_CHARACTERS:
        raise Problem(f"the question must have from 1 to {MAX_PROMPT_CHARACTERS} characters")
    if arguments.fabric:
        texts = [text] if arguments.text == ["-"] else arguments.text
        fabric.converse(site, site.agent(arguments.host), texts, arguments.json)
        return 0
    turn = _turn(site, site.agent(arguments.host), text, "Ask the agent")
    if arguments.json:
        calls = [{"name": call.name, "outcome": call.outcome} for call in turn.run.calls]
        report = {"answer": turn.answer, "completed": turn.completed, "tool_calls": calls, "model": turn.model}
        print(json.dumps(report, indent=2))
    elif turn.completed:
        print(turn.answer)
    if not turn.completed:
        raise Problem(f"the turn didn't complete: {turn.answer}\nTry: {site.command('status --live')}")
    return 0


def chat(site: Site, arguments: Namespace) -> None:
    ssh.hand_over(site, site.agent(arguments.host), "hermes chat")


def gate(site: Site, arguments: Namespace) -> int:
    if not site.hosts("gpu_hosts") and site.host_in("agents"):
        raise Problem("the gate needs fieldkit, which runs on a GPU host, and this site has none. Try `ask` instead.")
    plan = play.plans(site)[0]
    plan.survey()
    stored = [model for model in plan.brain.served(site.host_in("gpu_hosts")) if model.is_chat]
    if not stored and not arguments.gguf:
        raise Problem("the site serves no GGUF of its own to measure. Name one on the GPU host with --gguf.")
    gguf = arguments.gguf or min(stored, key=lambda model: model.survey.weights).gguf
    host, questions = site.agent(arguments.host), [GATE_QUESTION.format(gguf)]
    turn = _turn(site, host, questions[0], "Ask the agent to measure a model", "--forgetful")
    if len(lacking := _unquoted(turn)) == 1:  # A small model often stops after the first figure.
        questions.append(GATE_FIGURES[lacking[0]])
        more = _turn(site, host, questions[1], "Ask for the other figure", "--forgetful", "--after", turn.session)
        whole = AgentRun(tuple(dict.fromkeys(turn.run.calls + more.run.calls)), more.run.answer)
        turn = Turn(f"{turn.answer}\n{more.answer}", more.completed, more.model, whole)
    failure, question = gate_failure(turn), "\n".join(questions)
    if arguments.json:
        report = {"passed": not failure, "reliability": tool_call_reliability([turn.run]), "failure": failure}
        print(json.dumps({**report, "question": question, "answer": turn.answer}, indent=2))
    else:
        print(f"Asked:    {question}")
        for call in turn.run.calls:
            print(f"Called:   {call.name} ({call.outcome})")
        print(f"Answered: {turn.answer}")
        print(f"The gate failed: {failure}." if failure else "The gate passed: the answer has the measured figures.")
    return 1 if failure else 0


def gate_failure(turn: Turn) -> str | None:
    """Why the session doesn't prove that the agent measured the model, if it doesn't."""
    if not turn.completed:
        return "the turn didn't complete"
    if any(call.outcome == "format_error" for call in turn.run.calls):
        return "a tool call was malformed"
    if not _measured(turn):
        return "the session shows no successful call to measure_gguf_throughput"
    if lacking := _unquoted(turn):
        return f"the answer lacks the measured {' and '.join(str(_measured(turn)[-1][name]) for name in lacking)}"
    return None


def _measured(turn: Turn) -> list[dict[str, float]]:
    return [json.loads(call.result) for call in turn.run.calls if (call.name, call.outcome) == (GATE_TOOL, "ok")]


def _unquoted(turn: Turn) -> list[str]:
    """The figures that the answer leaves out, of the measurement that it quotes best."""
    quoted = {float(number.replace(",", "")) for number in re.findall(r"\d+(?:,\d{3})*(?:\.\d+)?", turn.answer)}
    gaps = ([name for name in GATE_FIGURES if not quoted & {m[name], round(m[name])}] for m in _measured(turn))
    return min(gaps, key=len, default=[])


def _turn(site: Site, host: str, text: str, title: str, *options: str) -> Turn:
    with step(title):
        reply = ssh.ask(site, host, "hermes", "--turn", *options, stdin=text)
    runs = agent_runs_from_hermes_sessions([reply["session"]] if reply["session"] else [])
    run = AgentRun(tuple(call for run in runs for call in run.calls), runs[-1].answer if runs else None)
    usage, failure = reply["usage"], turns.failure(reply)
    return Turn(failure or reply["output"], not failure, usage["model"], run, usage["session_id"] or "")
