- name: Observe the hosts
  ansible.builtin.import_playbook: playbooks/observe.yml
- name: Vault
  ansible.builtin.import_playbook: playbooks/vault.yml
- name: The brain
  ansible.builtin.import_playbook: playbooks/brain.yml
- name: The agents
  ansible.builtin.import_playbook: playbooks/agents.yml
- name: The watchdogs and the backups
  ansible.builtin.import_playbook: playbooks/watch.yml
