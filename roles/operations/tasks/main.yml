- name: Let admins operate the agent from its chat
  managed:
    when: "{{ site.agent.admins | length > 0 }}"
    files:
      - dest: /etc/hermes-homelab/secrets.d/operations.json
        data:
          dest: /var/lib/hermes-homelab/tokens/operations.key
          group: root
          paths: {key: "tokens/router/{{ inventory_hostname }}.operator"}
        restart: hermes-secrets.service
      - dest: /etc/hermes-homelab/operations.json
        data:
          admins: "{{ site.agent.admins }}"
          home: "{{ site.agent.home_channel }}"
          router: "{{ site.urls.router | regex_replace('/v1$') }}"
          token: tokens/router/{{ inventory_hostname }}.operator
      - {dest: /etc/systemd/system/hermes-operate@.service, template: hermes-operate.service.j2}
      - {dest: /etc/systemd/system/hermes-operate.socket, template: hermes-operate.socket.j2}
      - {dest: /etc/systemd/system/hermes-watch.service, template: hermes-watch.service.j2}
      - {dest: /etc/systemd/system/hermes-watch.timer, template: hermes-watch.timer.j2}
    units: [hermes-operate.socket, hermes-watch.timer]
