- name: Set up the models and fieldkit
  hosts: gpu_hosts
  gather_facts: false
  any_errors_fatal: true
  roles:
    - {role: brain, tags: [brain]}
    - {role: fieldkit, tags: [fieldkit]}

- name: Set up the router
  hosts: routers
  gather_facts: false
  any_errors_fatal: true
  roles:
    - {role: router, tags: [router]}
