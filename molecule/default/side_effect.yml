- name: Keep the watchdogs from undoing what the tests do, until the guests next start
  hosts: all
  gather_facts: false
  tasks:
    - name: Put it on hold
      ansible.builtin.command: hermes-host hold 90
      changed_when: true

- name: Meddle with the agent
  hosts: agents
  gather_facts: false
  tasks:
    - name: Edit the config, and paste a secret into it
      ansible.builtin.shell: |
        . /var/lib/hermes/home/.env
        sed -i "s/max_turns: 90/max_turns: 3/; s/\${ROUTER_TOKEN}/$ROUTER_TOKEN/" /var/lib/hermes/home/config.yaml
      changed_when: true

    - name: Change a mode
      ansible.builtin.file: {path: /var/lib/hermes/home/.env, mode: "0644"}

- name: Meddle with the GPU host
  hosts: gpu_hosts
  gather_facts: false
  tasks:
    - name: Leave half a ledger, as a run that died would
      ansible.builtin.copy: {dest: /var/lib/hermes-homelab/managed/.draft.brain.json, content: "{", mode: "0600"}

    - name: Stop a unit
      ansible.builtin.systemd_service: {name: fieldkit-mcp.service, state: stopped}
