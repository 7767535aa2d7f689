"""Around Hermes: its launcher, and its gateway's restarts."""
