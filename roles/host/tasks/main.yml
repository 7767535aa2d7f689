- name: Install hermes-host, and let the operators in
  managed:
    files:
      - {dest: /usr/local/bin/hermes-host, template: hermes-host.j2, mode: "0755", validate: "%s --help"}
      # sshd reads this beside authorized_keys, which keeps the site's own key.
      - dest: /root/.ssh/authorized_keys2
        template: authorized_keys.j2
        mode: "0600"
        when: "{{ site.host_provider != 'ssh' }}"
