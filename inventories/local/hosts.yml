# Hosts get their jobs from these groups. `hermesctl up` makes each one an LXC on this machine.
vault_servers:
  hosts:
    vault:
gpu_hosts:
  hosts:
    gpu:
routers:
  hosts:
    gpu:
agents:
  hosts:
    hermes:
