- name: Run the broker
  managed:
    files:
      - dest: /etc/hermes-homelab/secrets.d/broker.json
        data:
          dest: /var/lib/hermes-homelab/tokens/broker.json
          group: hermes-broker
          paths: {gateway: "tokens/broker/{{ inventory_hostname }}"}
        restart: hermes-secrets.service
      - dest: /etc/hermes-homelab/secrets.d/broker-router.json
        data:
          dest: /var/lib/hermes-homelab/tokens/broker-router.key
          group: hermes-broker
          paths: {key: "tokens/router/{{ inventory_hostname }}.broker"}
        restart: hermes-secrets.service
      # Its own credentials, and every other that it must know to keep out of what it sends.
      - dest: /etc/hermes-homelab/secrets.d/broker-secrets.json
        data:
          dest: /var/lib/hermes-homelab/tokens/broker-secrets.json
          group: hermes-broker
          paths: "{{ site.agent.broker_paths }}"
          folder: agents/{{ inventory_hostname }}
        restart: hermes-secrets.service
      - dest: /etc/hermes-homelab/broker.json
        data:
          listen: 127.0.0.1:{{ site.ports.broker }}
          tokens: /var/lib/hermes-homelab/tokens/broker.json
          secrets: /var/lib/hermes-homelab/tokens/broker-secrets.json
          router: "{{ site.urls.router }}"
          router_key: /var/lib/hermes-homelab/tokens/broker-router.key
          proxy: "{{ site.agent.egress.broker.environment.https_proxy }}"
          web_proxy: "{{ site.egress_web and site.agent.egress.web.environment.https_proxy }}"
          github: "{{ site.agent.broker.github }}"
          codex: "{{ site.agent.broker.codex }}"
        restart: hermes-broker.service
      - {dest: /etc/systemd/system/hermes-broker.service, template: hermes-broker.service.j2}
      # Codex rotates its refresh token, so Vault's copy is soon a dead one.
      - dest: /etc/hermes-homelab/secrets.d/codex.json
        data:
          dest: /var/lib/hermes/codex/auth.json
          group: hermes-codex
          hand_to: hermes-codex
          paths: {CODEX_AUTH_JSON: "agents/{{ inventory_hostname }}/CODEX_AUTH_JSON"}
        restart: hermes-secrets.service
        when: "{{ site.codex_enabled }}"
      - {dest: /etc/systemd/system/hermes-codex@.service, template: hermes-codex.service.j2, when: "{{ site.codex_enabled }}"}
      - {dest: /etc/systemd/system/hermes-codex.socket, template: hermes-codex.socket.j2, when: "{{ site.codex_enabled }}"}
    units: "{{ ['hermes-broker.service'] + ['hermes-codex.socket'] * site.codex_enabled }}"
    checks:
      - name: broker
        probe: tools
        unit: hermes-broker.service
        url: "{{ site.urls.broker }}"
        token: tokens/broker/{{ inventory_hostname }}
      - name: github
        probe: github
        every: 900
        outside: true
        url: http://127.0.0.1:{{ site.ports.broker }}/github
        token: tokens/broker/{{ inventory_hostname }}
        when: "{{ site.github_repositories is truthy or site.github_issues is truthy }}"
      - {name: codex, probe: codex, login: /var/lib/hermes/codex/auth.json, when: "{{ site.codex_enabled }}"}
