# These only plan, so they are safe against a real cluster.
provider "proxmox" {}

variables {
  name     = "hermes"
  node     = "pve1"
  vm_id    = 999999
  ssh_keys = ["ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIExample"]
  template = { file_id = "local:vztmpl/debian.tar.zst" }
  disks    = { storage = "local-zfs" }
  network  = { address = "10.0.30.10/24", gateway = "10.0.30.1", vlan = 30 }
  backup   = { storage = "local" }
}

run "the_defaults_are_safe" {
  command = plan

  assert {
    condition = alltrue([
      proxmox_virtual_environment_container.this.unprivileged,
      proxmox_virtual_environment_container.this.protection,
      proxmox_virtual_environment_container.this.start_on_boot,
      proxmox_virtual_environment_container.this.mount_point[0].backup,
      proxmox_virtual_environment_container.this.disk[0].replicate,
    ])
    error_message = "The guest must be unprivileged, protected, started at boot, backed up and replicable."
  }

  assert {
    condition = alltrue([
      proxmox_virtual_environment_container.this.network_interface[0].firewall,
      proxmox_virtual_environment_firewall_options.this.enabled,
      proxmox_virtual_environment_firewall_options.this.input_policy == "DROP",
      proxmox_virtual_environment_firewall_options.this.output_policy == "DROP",
      length(proxmox_virtual_environment_firewall_rules.this.rule) == 0,
    ])
    error_message = "The firewall must be on, and deny both ways."
  }
}

run "a_rule_names_its_peers_on_the_far_side" {
  command = plan

  variables {
    allow = [{ direction = "out", port = 8000, peers = ["10.0.30.11", "10.0.30.12"] }]
  }

  assert {
    condition     = proxmox_virtual_environment_firewall_rules.this.rule[0].dest == "10.0.30.11,10.0.30.12"
    error_message = "An outbound rule's peers are its destinations."
  }
}

run "bad_values_are_refused" {
  command = plan

  variables {
    vm_id   = 7
    network = { address = "dhcp", gateway = "10.0.30.1" }
    allow   = [{ direction = "in", port = 22, peers = [] }]
  }

  expect_failures = [var.vm_id, var.network, var.allow]
}
