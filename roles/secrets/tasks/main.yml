- name: Grant the hosts their access in your own Vault
  outside_vault:
    place: "{{ site.outside_vault }}"
    access: "{{ site.access }}"
  when: site.outside_vault is truthy and inventory_hostname == ansible_play_batch[0]

- name: Give the host its login
  ansible.builtin.include_tasks: enrol.yml
  when: >-
    observed.failing | selectattr('role', 'eq', 'secrets') | length > 0
    or observed.vault.get('url') != site.urls.vault
    or observed.vault != (site.outside_vault or observed.vault)

- name: Keep the host's secrets in step with Vault
  managed:
    files:
      - {dest: /var/lib/hermes-homelab/secrets, directory: true, mode: "0700"}
      - {dest: /etc/systemd/system/hermes-secrets.service, template: hermes-secrets.service.j2}
      - {dest: /etc/systemd/system/hermes-secrets.timer, template: hermes-secrets.timer.j2}
    units: [hermes-secrets.timer]
    checks:
      - {name: secrets, probe: secrets}
