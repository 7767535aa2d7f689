resource "proxmox_download_file" "template" {
  count = var.template.file_id == null ? 1 : 0

  node_name          = var.node
  datastore_id       = var.template.storage
  content_type       = "vztmpl"
  url                = var.template.url
  checksum           = var.template.sha512
  checksum_algorithm = "sha512"
  # The name is this guest's alone, so a file that is there already is one that a lost state had made.
  file_name           = "hermes-homelab-${var.vm_id}${regex("\\.tar\\.\\w+$", var.template.url)}"
  overwrite           = false
  overwrite_unmanaged = true

  lifecycle {
    ignore_changes = [url, checksum, file_name]
  }
}

resource "proxmox_virtual_environment_container" "this" {
  node_name     = var.node
  vm_id         = var.vm_id
  description   = var.description
  tags          = sort(var.tags)
  unprivileged  = true
  protection    = var.protected
  started       = var.started
  start_on_boot = var.started

  operating_system {
    template_file_id = coalesce(var.template.file_id, one(proxmox_download_file.template[*].id))
    type             = "debian"
  }

  # systemd's sandboxing needs it. A token may set it only now.
  features {
    nesting = true
  }

  startup {
    order = var.startup_order
  }

  cpu {
    cores = var.cores
  }

  memory {
    dedicated = var.memory_mb
  }

  disk {
    datastore_id = var.disks.storage
    size         = var.disks.root_gb
    replicate    = true
  }

  mount_point {
    volume    = var.disks.storage
    size      = "${var.disks.data_gb}G"
    path      = var.disks.data_path
    backup    = true
    replicate = true
  }

  network_interface {
    name     = "eth0"
    bridge   = var.network.bridge
    vlan_id  = var.network.vlan
    firewall = true
  }

  initialization {
    hostname = var.name

    ip_config {
      ipv4 {
        address = var.network.address
        gateway = var.network.gateway
      }
    }

    user_account {
      keys = var.ssh_keys
    }
  }

  # Proxmox frees a container's volumes with it, and a change to any of these would replace it.
  lifecycle {
    prevent_destroy = true
    ignore_changes  = [operating_system, initialization[0].user_account, mount_point[0].size, disk[0].size, features]
  }
}

# This holds only while the datacenter's firewall is on, too.
resource "proxmox_virtual_environment_firewall_options" "this" {
  node_name     = proxmox_virtual_environment_container.this.node_name
  container_id  = proxmox_virtual_environment_container.this.vm_id
  enabled       = true
  input_policy  = "DROP"
  output_policy = "DROP"
  ipfilter      = true
  radv          = false
}

resource "proxmox_virtual_environment_firewall_rules" "this" {
  node_name    = proxmox_virtual_environment_container.this.node_name
  container_id = proxmox_virtual_environment_container.this.vm_id

  dynamic "rule" {
    for_each = var.allow

    content {
      action  = "ACCEPT"
      type    = rule.value.direction
      proto   = rule.value.protocol
      dport   = tostring(rule.value.port)
      source  = rule.value.direction == "in" ? join(",", rule.value.peers) : ""
      dest    = rule.value.direction == "out" ? join(",", rule.value.peers) : ""
      comment = rule.value.comment
    }
  }
}

resource "proxmox_backup_job" "this" {
  id            = "hermes-homelab-${var.vm_id}"
  vmid          = [tostring(proxmox_virtual_environment_container.this.vm_id)]
  storage       = var.backup.storage
  schedule      = var.backup.schedule
  prune_backups = var.backup.keep
  mode          = "snapshot"
  compress      = "zstd"
  repeat_missed = true
  # Backups of a guest that has stopped would only push out those from when it ran.
  enabled = var.started
}

resource "proxmox_replication" "this" {
  count = var.replicate_to == null ? 0 : 1

  id       = "${var.vm_id}-0"
  type     = "local"
  target   = var.replicate_to
  schedule = "*/15"

  # A job blocks its container's deletion, so it must go first.
  depends_on = [proxmox_virtual_environment_container.this]
}
