"""The broker: MCP tools for what the agent may do but its shell can't, with their guardrails in code."""

from hermes_sidecars.errors import Problem


class Refused(Problem):
    def __init__(self, guardrail: str, why: str) -> None:
        super().__init__(f"Refused by the guardrail on {guardrail}: {why}")
