- name: Invite the host to our Vault
  ansible.builtin.command: hermes-host vault invite {{ inventory_hostname }}
  delegate_to: "{{ groups.get('vault_servers', []) | first | default('localhost') }}"
  register: secrets_ours
  changed_when: true
  no_log: true
  when: site.outside_vault is falsy

- name: Invite the host to your own Vault
  outside_vault:
    place: "{{ site.outside_vault }}"
    invite: "{{ inventory_hostname }}"
  register: secrets_theirs
  no_log: true
  when: site.outside_vault is truthy

- name: Accept the invitation
  ansible.builtin.command:
    cmd: hermes-host enrol
    stdin: "{{ (secrets_theirs if site.outside_vault else secrets_ours).stdout }}"
  changed_when: true
  no_log: true
