output "address" {
  description = "Its IPv4 address."
  value       = split("/", proxmox_virtual_environment_container.this.initialization[0].ip_config[0].ipv4[0].address)[0]
}

output "node" {
  description = "The node that it is on."
  value       = proxmox_virtual_environment_container.this.node_name
}

output "vm_id" {
  description = "Its id in the cluster."
  value       = proxmox_virtual_environment_container.this.vm_id
}
