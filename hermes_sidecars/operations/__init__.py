"""Running the agent from a chat: by code, so that it works while the brain doesn't."""

from pathlib import Path

CONFIG = Path("/etc/hermes-homelab/operations.json")
"""{admins: {platform: [user]}, home: "platform:channel" or null, router: URL, token: a path in Vault}"""
