- name: Make the key from the gateway to its shell
  ansible.builtin.command:
    argv: [ssh-keygen, -q, -t, ed25519, -N, "", -f, /etc/hermes-homelab/shell-key]
    creates: /etc/hermes-homelab/shell-key
  when: not observed.paths.get('/etc/hermes-homelab/shell-key')

- name: Run the agent's shell, behind an sshd of its own
  managed:
    files:
      - {dest: /etc/hermes-homelab/shell-key, group: hermes, mode: "0640"}
      - {dest: /etc/ssh/ssh_config.d/hermes.conf, template: ssh_config.j2}
      # Through the host's sshd, it would be outside its sandbox.
      - {dest: /etc/ssh/sshd_config.d/hermes-shell.conf, content: "DenyUsers hermes-shell\n", reload: ssh.service}
      - {dest: /etc/hermes-homelab/sshd_config, template: sshd_config.j2, reload: hermes-shell.service}
      - {dest: /etc/systemd/system/hermes-shell.service, template: hermes-shell.service.j2}
    units: [hermes-shell.service]
    checks:
      - {name: shell, probe: shell, unit: hermes-shell.service}
