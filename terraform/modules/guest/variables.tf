variable "name" {
  description = "The guest's host name."
  type        = string

  validation {
    condition     = can(regex("^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$", var.name))
    error_message = "Use small letters, digits and inner hyphens."
  }
}

variable "node" {
  description = "The node that it is on. After a migration, change this and import it again."
  type        = string
}

variable "vm_id" {
  description = "Its id in the cluster."
  type        = number

  validation {
    condition     = var.vm_id >= 100 && var.vm_id <= 999999999 && floor(var.vm_id) == var.vm_id
    error_message = "An id is a whole number from 100 to 999999999."
  }
}

variable "description" {
  description = "Its notes in Proxmox."
  type        = string
  default     = ""
  nullable    = false
}

variable "tags" {
  description = "Its tags in Proxmox."
  type        = list(string)
  default     = ["hermes-homelab"]
  nullable    = false
}

variable "started" {
  description = "Whether it runs, now and when its node boots."
  type        = bool
  default     = true
  nullable    = false
}

variable "protected" {
  description = "Whether Proxmox refuses to delete it, and with it its volumes."
  type        = bool
  default     = true
  nullable    = false
}

variable "startup_order" {
  description = "Lower starts earlier, and stops later."
  type        = number
  default     = 50
  nullable    = false
}

variable "cores" {
  description = "Processor cores."
  type        = number
  default     = 2
  nullable    = false

  validation {
    condition     = var.cores >= 1 && var.cores <= 128
    error_message = "Give it from 1 to 128 cores."
  }
}

variable "memory_mb" {
  description = "Memory, in MiB. A change reboots it."
  type        = number
  default     = 4096
  nullable    = false

  validation {
    condition     = var.memory_mb >= 512
    error_message = "Give it at least 512 MiB."
  }
}

variable "ssh_keys" {
  description = "Public keys for root. Read only when the guest is made."
  type        = list(string)

  validation {
    condition     = length(var.ssh_keys) > 0 && alltrue([for key in var.ssh_keys : can(regex("^(ssh|ecdsa|sk)-\\S+ AAAA", key))])
    error_message = "Give at least one public key, as a .pub file has it."
  }
}

variable "template" {
  description = "A Debian or Ubuntu template: a file_id that exists, or a url and its sha512 to download to storage. Read only when the guest is made."
  type = object({
    file_id = optional(string)
    url     = optional(string)
    sha512  = optional(string)
    storage = optional(string, "local")
  })

  validation {
    condition     = var.template.file_id != null ? var.template.url == null : can(regex("\\.tar\\.(gz|xz|zst)$", var.template.url)) && can(regex("^[0-9a-f]{128}$", var.template.sha512))
    error_message = "Give either a file_id, or the url of a .tar.zst, .tar.xz or .tar.gz with its sha512."
  }
}

variable "disks" {
  description = "Its root disk and its data volume, in GiB. Sizes are read only when it is made: grow one with `pct resize`."
  type = object({
    storage   = string
    root_gb   = optional(number, 8)
    data_gb   = optional(number, 16)
    data_path = optional(string, "/var/lib/hermes")
  })

  validation {
    condition     = var.disks.root_gb >= 4 && var.disks.data_gb >= 1 && startswith(var.disks.data_path, "/")
    error_message = "The root disk needs 4 GiB and the data volume 1, at an absolute path."
  }
}

variable "network" {
  description = "Its fixed IPv4 address with its prefix length, its gateway, and the bridge and VLAN that it is on."
  type = object({
    address = string
    gateway = string
    bridge  = optional(string, "vmbr0")
    vlan    = optional(number)
  })

  validation {
    condition     = can(cidrnetmask(var.network.address)) && can(cidrnetmask("${var.network.gateway}/32"))
    error_message = "Write the address like 10.0.30.10/24, and the gateway like 10.0.30.1."
  }

  validation {
    condition     = coalesce(var.network.vlan, 1) >= 1 && coalesce(var.network.vlan, 1) <= 4094
    error_message = "A VLAN is from 1 to 4094."
  }
}

variable "allow" {
  description = "All the traffic that its firewall lets in or out. peers are addresses or networks."
  type = list(object({
    direction = string
    port      = number
    peers     = list(string)
    protocol  = optional(string, "tcp")
    comment   = optional(string, "")
  }))
  default  = []
  nullable = false

  validation {
    condition = alltrue([
      for rule in var.allow :
      contains(["in", "out"], rule.direction) && contains(["tcp", "udp"], rule.protocol) && rule.port >= 1 && rule.port <= 65535 && length(rule.peers) > 0
    ])
    error_message = "A rule is in or out, tcp or udp, with a port and at least one peer. For anywhere, say 0.0.0.0/0."
  }
}

variable "backup" {
  description = "The storage and schedule of its backups, which include the data volume, and how many to keep."
  type = object({
    storage  = string
    schedule = optional(string, "03:30")
    keep     = optional(map(string), { keep-daily = "7", keep-weekly = "4" })
  })
}

variable "replicate_to" {
  description = "Another node to copy its disks to, every 15 minutes. Only ZFS storage can."
  type        = string
  default     = null
}
