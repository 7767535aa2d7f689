terraform {
  required_version = ">= 1.7"

  required_providers {
    proxmox = {
      source  = "bpg/proxmox"
      version = "0.111.1"
    }
  }
}

# The endpoint and the token come from PROXMOX_VE_ENDPOINT and PROXMOX_VE_API_TOKEN, and so reach no file.
provider "proxmox" {}
