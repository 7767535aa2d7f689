- name: Give the host its login
  when: observed.failing | selectattr('role', 'eq', 'secrets') | length > 0 or 'secrets' not in observed.ledgers
  block:
    - name: Invite the host
      ansible.builtin.command: hermes-host vault invite {{ inventory_hostname }}
      delegate_to: "{{ groups.vault_servers[0] }}"
      register: secrets_invitation
      changed_when: true
      no_log: true

    - name: Accept the invitation
      ansible.builtin.command:
        cmd: hermes-host enrol
        stdin: "{{ secrets_invitation.stdout }}"
      changed_when: true
      no_log: true

- name: Keep the host's secrets in step with Vault
  managed:
    files:
      - {dest: /var/lib/hermes-homelab/secrets, directory: true, mode: "0700"}
      - {dest: /etc/systemd/system/hermes-secrets.service, template: hermes-secrets.service.j2}
      - {dest: /etc/systemd/system/hermes-secrets.timer, template: hermes-secrets.timer.j2}
    units: [hermes-secrets.timer]
    checks:
      - {name: secrets, probe: secrets}
