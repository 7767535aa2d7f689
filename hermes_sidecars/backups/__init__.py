"""Backups. Each host streams its parts, as tar archives, to the ops host, which alone has restic's password.

agent-HOST   an agent's volume
vault        every secret of our own Vault, with its raft snapshot and its keys
site         the operator's settings
"""

FORMAT = 1
AGENT, VAULT, SITE = "agent-", "vault", "site"
PROVED = "proved"
"""The tag of a snapshot that has been read back whole, and opened."""
SSH_KEY = "BACKUP_SSH_KEY"
