# Hosts get their jobs from these groups. One machine can have them all, or each job can have its own.
# Each is Debian 12 or 13, or Ubuntu 22.04 or 24.04, that you can `ssh` to as root, or as a user whose sudo asks no password.
vault_servers:
  hosts:
    box: {ansible_host: CHANGE-ME, ansible_user: root}
gpu_hosts:
  hosts:
    box:
routers:
  hosts:
    box:
agents:
  hosts:
    box:
