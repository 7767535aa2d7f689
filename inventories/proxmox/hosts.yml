# Hosts get their jobs from these groups. `hermesctl up` makes each one an LXC on Proxmox, at the address that you give it.
vault_servers:
  hosts:
    vault: {host_address: CHANGE-ME}  # like 10.0.30.10/24
agents:
  hosts:
    hermes: {host_address: CHANGE-ME}  # like 10.0.30.11/24
# Your GPU box, reached by SSH. To run a starter brain in an LXC instead, give it only a host_address, like the others.
gpu_hosts:
  hosts:
    gpu: {host_provider: ssh, ansible_host: CHANGE-ME, ansible_user: root}
routers:
  hosts:
    gpu:
