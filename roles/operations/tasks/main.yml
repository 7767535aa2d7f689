- name: Let admins operate the agent from its chat
  managed:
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
          router: "{{ site.urls.router }}"
          token: tokens/router/{{ inventory_hostname }}.operator
      - {dest: /etc/systemd/system/hermes-operate@.service, template: hermes-operate.service.j2, when: "{{ site.agent.admins is truthy }}"}
      - {dest: /etc/systemd/system/hermes-operate.socket, template: hermes-operate.socket.j2, when: "{{ site.agent.admins is truthy }}"}
    units: "{{ ['hermes-operate.socket'] if site.agent.admins else [] }}"
