- name: Keep watch
  hosts: all
  gather_facts: false
  roles:
    - {role: ops, tags: [ops], when: "site.is_ops or 'ops' in observed.ledgers"}
    - {role: watchdog, tags: [watchdog]}
