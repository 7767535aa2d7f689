# This role has no tasks: Terraform acts on these, before the play.
argument_specs:
  settings:
    short_description: Proxmox. The first five are for the whole site, and the rest may differ by host.
    options:
      proxmox_endpoint: {type: str, description: "Any node's address, like https://pve1:8006."}
      proxmox_ca: {type: str, description: "A copy of /etc/pve/pve-root-ca.pem, unless this machine trusts the certificate already."}
      proxmox_token_secret:
        type: str
        description: In place of PROXMOX_VE_API_TOKEN, the secret in your own Vault's vault_mount whose field value is the token.
      proxmox_terraform:
        type: str
        description: The program to run. Unless set, terraform or tofu from PATH, or else an OpenTofu that is fetched.
      proxmox_state_backend:
        type: dict
        default: {}
        description: "Any Terraform backend, like {s3: {bucket: …}}, with its credentials in the environment. Unless set, a file in .state."
      proxmox_node: {type: str, description: The node to make the guest on. You may migrate it afterwards.}
      proxmox_storage: {type: str, description: The storage for its disks.}
      proxmox_bridge: {type: str, default: vmbr0, description: Its bridge.}
      proxmox_vlan: {type: int, description: Its VLAN.}
      proxmox_gateway: {type: str, description: "Its gateway. Unless set, the first address of its network."}
      proxmox_vm_id: {type: int, description: "Its id. Unless set, the next free one."}
      proxmox_cores: {type: int, default: 2, description: Its processor cores.}
      proxmox_memory_gb: {type: int, description: "Its memory. Unless set, 4 for an agent, 8 for a GPU host, and else 1."}
      proxmox_root_gb: {type: int, description: "Its root disk, which can only grow. Unless set, 32 for a GPU or ops host, and else 8."}
      proxmox_data_gb: {type: int, default: 16, description: "Its data volume, which can only grow."}
      proxmox_template:
        type: str
        description: "A Debian template that the node has, like local:vztmpl/NAME.tar.zst. Unless set, the newest Debian 13 is downloaded."
      proxmox_template_storage: {type: str, default: local, description: Where that is downloaded to.}
      proxmox_backup_storage: {type: str, default: local, description: Where its backups go. Choose one off the node.}
      proxmox_backup_schedule: {type: str, default: "03:30", description: "When, in Proxmox's calendar format. Seven daily and four weekly ones are kept."}
      proxmox_replicate_to: {type: str, description: Another node to replicate its disks to. proxmox_storage must be ZFS.}
      proxmox_ssh_from:
        type: list
        elements: str
        default: [10.0.0.0/8, 172.16.0.0/12, 192.168.0.0/16, 100.64.0.0/10]
        description: The networks that operators, and clients of the router, may connect from.
      proxmox_egress:
        type: list
        elements: str
        default: []
        description: "What it may reach beyond what the settings imply, each as HOST:PORT or NETWORK:PORT, like 0.0.0.0/0:443."
