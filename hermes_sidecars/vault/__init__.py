"""Vault, from both sides: running the server, and fetching a host's secrets from it."""
