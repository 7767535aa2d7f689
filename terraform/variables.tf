variable "guests" {
  description = "By host name, the variables of modules/guest, which describes and validates them."
  type = map(object({
    node          = string
    vm_id         = number
    description   = optional(string)
    tags          = optional(list(string))
    started       = optional(bool)
    protected     = optional(bool)
    startup_order = optional(number)
    cores         = optional(number)
    memory_mb     = optional(number)
    ssh_keys      = list(string)
    template      = object({ file_id = optional(string), url = optional(string), sha512 = optional(string), storage = optional(string) })
    disks         = object({ storage = string, root_gb = optional(number), data_gb = optional(number), data_path = optional(string) })
    network       = object({ address = string, gateway = string, bridge = optional(string), vlan = optional(number) })
    allow         = optional(list(object({ direction = string, port = number, peers = list(string), protocol = optional(string), comment = optional(string) })))
    backup        = object({ storage = string, schedule = optional(string), keep = optional(map(string)) })
    replicate_to  = optional(string)
  }))
}
