output "hosts" {
  description = "By host name, where each guest is."
  value       = { for name, guest in module.guest : name => { address = guest.address, node = guest.node, vm_id = guest.vm_id } }
}
