"""Hosts that are not this machine's guests: the ssh provider, and what Proxmox's guests share with it."""
