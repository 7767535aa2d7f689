"""The `local` provider: unprivileged LXCs on this machine.

`provider` runs as the operator. Everything else here runs as root, behind `python -m hermesctl.local`.
"""
