- name: Install hermes-host
  managed:
    files:
      - {dest: /usr/local/bin/hermes-host, template: hermes-host.j2, mode: "0755", validate: "%s --help"}
