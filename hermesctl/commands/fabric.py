"""ask --fabric."""

import base64
import json
from typing import Any

from hermes_sidecars.errors import Problem
from hermes_sidecars.files import replace, within
from hermesctl import ssh
from hermesctl.progress import say, step
from hermesctl.site import Site


def converse(site: Site, host: str, texts: list[str], as_json: bool) -> None:
    with step("Ask the agent in NeMo Fabric"):
        reply = ssh.ask(site, host, "hermes-host", "fabric", stdin=json.dumps(texts))
    turns = [_turn(result) for result in reply["results"]]
    folder = within(site.state / "fabric", reply["results"][0]["runtime_id"])  # Its shell could have written these.
    for name, content in reply["files"].items():
        replace(within(folder, name), base64.b64decode(content))
    completed = len(turns) == len(texts) and all(turn["completed"] for turn in turns)
    if as_json:
        calls, files = reply["results"][-1]["output"] or {}, [str(folder / name) for name in reply["files"]]
        whole = {"completed": completed, "tool_calls": _calls(calls), "turns": turns, "artifacts": files}
        print(json.dumps({**turns[-1], **whole, "left_out": reply["left_out"]}, indent=2))
    else:
        print(*(turn["answer"] for turn in turns if turn["completed"]), sep="\n\n")
    say(f"The artifacts are in {folder}" + "".join(f"\n{name!r} was left out." for name in reply["left_out"][:10]))
    if not completed:
        raise Problem(f"turn {len(turns)} didn't complete: {turns[-1]['answer']}")


def _turn(result: dict[str, Any]) -> dict[str, Any]:
    output = result["output"] or {}
    completed = result["status"] == "succeeded" and bool(output.get("completed"))
    answer = output.get("response") if completed else (result.get("error") or {}).get("message", "it was cut short")
    return {"answer": answer, "completed": completed, "model": output.get("model")}


def _calls(output: dict[str, Any]) -> list[dict[str, str]]:
    return [
        {"name": call["function"]["name"]} for row in output.get("messages", []) for call in row.get("tool_calls") or []
    ]
