"""The agent's wiki, in the layout of Hermes's llm-wiki skill."""

from pathlib import Path

WIKI = Path("/var/lib/hermes/wiki")
