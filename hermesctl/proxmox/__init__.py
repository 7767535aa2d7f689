"""The proxmox provider: LXCs on a Proxmox VE cluster, made by Terraform."""
