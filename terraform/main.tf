module "guest" {
  source   = "./modules/guest"
  for_each = var.guests

  name          = each.key
  node          = each.value.node
  vm_id         = each.value.vm_id
  description   = each.value.description
  tags          = each.value.tags
  started       = each.value.started
  protected     = each.value.protected
  startup_order = each.value.startup_order
  cores         = each.value.cores
  memory_mb     = each.value.memory_mb
  ssh_keys      = each.value.ssh_keys
  template      = each.value.template
  disks         = each.value.disks
  network       = each.value.network
  allow         = each.value.allow
  backup        = each.value.backup
  replicate_to  = each.value.replicate_to
}
