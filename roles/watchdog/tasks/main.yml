- name: Watch the host, and back it up
  managed:
    files:
      - dest: /etc/hermes-homelab/secrets.d/watchdog.json
        data: {dest: /var/lib/hermes-homelab/tokens/watchdog.json, group: root, paths: "{{ site.watch.paths }}"}
        restart: hermes-secrets.service
      - {dest: /etc/hermes-homelab/watch.json, data: "{{ site.watch.config }}", restart: hermes-watchdog.service}
      - {dest: /etc/systemd/system/hermes-watchdog.service, template: hermes-watchdog.service.j2}
      - {dest: /etc/systemd/system/hermes-backup.service, template: hermes-backup.service.j2, when: "{{ watchdog_backs_up }}"}
      - {dest: /etc/systemd/system/hermes-backup.timer, template: hermes-backup.timer.j2, when: "{{ watchdog_backs_up }}"}
      # Guests may share a disk, of which each journal would take a tenth.
      - dest: /etc/systemd/journald.conf.d/hermes-homelab.conf
        content: "[Journal]\nSystemMaxUse=256M\n"
        restart: systemd-journald.service
        when: "{{ site.host_provider != 'ssh' }}"
    units: "{{ ['hermes-watchdog.service'] + (['hermes-backup.timer'] if watchdog_backs_up else []) }}"
    checks:
      - {name: watchdog, probe: watchdog, unit: hermes-watchdog.service}
      - {name: ops, probe: ops, outside: true}
      - {name: units, probe: units, outside: true, cure: units}
      - {name: disk, probe: disks, outside: true, cure: tidy, folders: "{{ site.watch.folders }}"}
  vars:
    watchdog_backs_up: "{{ site.watch.config.parts | length > 0 }}"
