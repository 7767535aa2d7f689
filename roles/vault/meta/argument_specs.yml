argument_specs:
  settings:
    short_description: Your own Vault or OpenBao, in place of ours
    options:
      vault_address: {type: str, description: "Its URL, like https://vault.lan:8200. With it, vault_servers stays empty."}
      vault_ca: {type: str, description: "A file with its CA's certificate, unless the hosts trust it already."}
      vault_namespace: {type: str, description: Its namespace.}
      vault_mount: {type: str, default: secret, description: A KV version 2 engine that exists already.}
      vault_path: {type: str, default: hermes-homelab, description: The folder there that holds sites. Each has its own below it.}
      vault_approle_mount: {type: str, default: approle, description: "An AppRole auth method that exists already, for the hosts' logins."}
