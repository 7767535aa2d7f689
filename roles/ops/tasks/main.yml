- name: Hear the watchdogs, and keep the backups
  managed:
    when: "{{ site.is_ops }}"
    files:
      - dest: /etc/hermes-homelab/secrets.d/ops.json
        data: {dest: /var/lib/hermes-homelab/tokens/ops.json, group: root, paths: "{{ site.ops.paths }}", optional: true}
        restart: hermes-secrets.service
      - dest: /etc/hermes-homelab/secrets.d/backups.json
        data: {dest: /var/lib/hermes-homelab/tokens/backups.json, group: root, paths: "{{ site.ops.config.backups.secrets }}"}
        restart: hermes-secrets.service
      - {dest: /etc/hermes-homelab/ops.json, data: "{{ site.ops.config }}", mode: "0600", restart: hermes-ops.service}
      - {dest: /etc/systemd/system/hermes-ops.service, template: hermes-ops.service.j2}
    units: [hermes-ops.service]
    checks:
      - {name: backups, probe: backups, outside: true, every: 60}

- name: Make the repository, or open it with the site's recovery key
  recovery_key:
  when: site.is_ops and not observed.has_repository
