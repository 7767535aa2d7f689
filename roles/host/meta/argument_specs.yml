argument_specs:
  settings:
    short_description: Hosts
    options:
      host_provider:
        type: str
        choices: [local, proxmox, ssh]
        default: local
        description: Where the host comes from. An ssh host takes ansible_host, ansible_user, ansible_port and its key as usual.
      host_address:
        type: str
        description: >-
          On Proxmox, its IPv4 address with the prefix length, like 10.0.30.10/24. For an ssh host, the IPv4 address
          at which the other hosts reach it, if that isn't the one that you do.
      host_operator_keys:
        type: list
        elements: str
        default: []
        description: Public SSH keys that may log in as root, beside the site's own. Not for ssh hosts, whose logins are yours.
      host_ports:
        type: dict
        default: {}
        description: The services' ports, for the whole site. Models take theirs from 8300 to 8699.
        options:
          vault: {type: int, default: 8200, description: Our own Vault.}
          router: {type: int, default: 8000, description: The router. vLLM's default is the same.}
          fieldkit: {type: int, default: 8010, description: fieldkit.}
          loader: {type: int, default: 8020, description: What starts and stops models for the router.}
          broker: {type: int, default: 8030, description: "The broker, on loopback."}
          memory: {type: int, default: 8040, description: "Hindsight, on loopback."}
          shell: {type: int, default: 8022, description: "The sshd of the agent's shell, on loopback."}
          proxy: {type: int, default: 8050, description: "The egress proxy, on loopback."}
          ops: {type: int, default: 8060, description: Where the ops host takes reports and backups.}
          metrics: {type: int, default: 8061, description: Its metrics.}
          api: {type: int, default: 8742, description: Hermes's API server.}
