- name: Set up Vault
  hosts: vault_servers
  gather_facts: false
  any_errors_fatal: true
  roles:
    - {role: vault, tags: [vault]}

- name: Deliver the secrets
  hosts: all
  gather_facts: false
  any_errors_fatal: true
  roles:
    - {role: secrets, tags: [secrets]}
    - {role: splunk, tags: [splunk]}
