"""Proxmox VE and the bpg/proxmox 0.111.1 provider. schema.json has the facts of that provider's schema."""
