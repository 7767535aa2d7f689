# Fill in each CHANGE-ME, here and in hosts.yml. docs/proxmox.md shows how to make the token. Then:
#   export PROXMOX_VE_API_TOKEN='hermes@pve!site=…'; hermesctl up
host_provider: proxmox
proxmox_endpoint: CHANGE-ME  # like https://pve1:8006
proxmox_node: CHANGE-ME      # like pve1
proxmox_storage: CHANGE-ME   # like local-zfs
# proxmox_ca: pve-root-ca.pem  # a copy of /etc/pve/pve-root-ca.pem, if the certificate is Proxmox's own
# proxmox_vlan: 30
# proxmox_replicate_to: pve2

# docs/settings.md lists the rest. With no brain_models, the site gets a pair that fits the GPU.
