"""The tool list, which is the policy: a client can do these seven things, and no other."""

from typing import Any, TypedDict

lazy from mcp.server.mcpserver import MCPServer

lazy from fieldkit_mcp import server, workbench
lazy from fieldkit_mcp.workbench import Workbench


class ToolSpec(TypedDict):
    name: str
    module: str
    """In fieldkit_mcp.tools. Its function of the tool's name declares the arguments and the result."""
    read_only: bool
    description: str


MCP_TOOL_SPECS: list[ToolSpec] = [
    {
        "name": "spark_inference_envelope",
        "module": "envelope",
        "read_only": True,
        "description": 'The inference envelope: whether a model size, like "70B at fp8", fits this machine.',
    },
    {
        "name": "spark_weight_footprint",
        "module": "envelope",
        "read_only": True,
        "description": "Gigabytes of weights alone, for billions of parameters at a dtype.",
    },
    {
        "name": "measure_gguf_throughput",
        "module": "measure",
        "read_only": False,
        "description": "Measure how fast a GGUF model file runs, in tokens per second.",
    },
    {
        "name": "measure_gguf_perplexity",
        "module": "measure",
        "read_only": False,
        "description": "Score a GGUF model's quality on a text file, as perplexity.",
    },
    {
        "name": "quantize_gguf",
        "module": "quantize",
        "read_only": False,
        "description": "Quantize a GGUF or safetensors folder. Only plans, unless dry_run is false.",
    },
    {
        "name": "publish_quant_dry_run",
        "module": "publish",
        "read_only": False,
        "description": "Stage a model card for quantized variants, with their measured figures. Uploads nothing.",
    },
    {
        "name": "ask_second_brain",
        "module": "second_brain",
        "read_only": False,
        "description": "Answer a question from the user's notes, with sources.",
    },
]


def build_mcp_server(bench: Workbench | None = None) -> MCPServer[Any]:
    """Load the SDK, and give it the tools. With no workbench, they work in the current folder."""
    return server.build(MCP_TOOL_SPECS, bench or workbench.Workbench())
