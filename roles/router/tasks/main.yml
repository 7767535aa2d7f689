- name: Add the router's user
  ansible.builtin.user: {name: llm-router, uid: 2003, home: /nonexistent, create_home: false, shell: /usr/sbin/nologin}
  when: "'llm-router' not in observed.users"

- name: Run the router
  managed:
    files:
      - dest: /etc/hermes-homelab/secrets.d/router.json
        data: {dest: /var/lib/hermes-homelab/tokens/router.json, group: llm-router, folder: tokens/router}
        restart: hermes-secrets.service
      - dest: /etc/llm-router/config.json
        data: "{{ site.brain | combine({'port': site.ports.router, 'tokens': '/var/lib/hermes-homelab/tokens/router.json'}) }}"
        restart: llm-router.service
      - {dest: /etc/systemd/system/llm-router.service, template: llm-router.service.j2}
    units: [llm-router.service]
    checks:
      - name: completion
        probe: completion
        live: true
        url: "{{ site.urls.router }}"
        model: "{{ site.brain.alias }}"
        token: tokens/router/health
        timeout: "{{ site.brain.timeout }}"
