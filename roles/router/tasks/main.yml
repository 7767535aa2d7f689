- name: Add the router's user
  ansible.builtin.user:
    name: llm-router
    uid: "{{ omit if site.host_provider == 'ssh' else 2003 }}"
    system: true
    comment: hermes-homelab
    home: /nonexistent
    create_home: false
    shell: /usr/sbin/nologin
  when: "'llm-router' not in observed.users"

- name: Run the router and its rotation
  managed:
    files:
      - {dest: /var/lib/llm-router, directory: true, owner: llm-router, mode: "0700"}
      - dest: /etc/hermes-homelab/secrets.d/router.json
        data: {dest: "{{ router_wiring.tokens }}", group: llm-router, folder: tokens/router}
        restart: hermes-secrets.service
      - dest: /etc/hermes-homelab/secrets.d/router-keys.json
        data: {dest: "{{ router_wiring['keys'] }}", group: llm-router, paths: "{{ site.router_keys }}"}
        restart: hermes-secrets.service
      - dest: /etc/llm-router/config.json
        data: "{{ site.router | combine(router_wiring) }}"
        validate: "{{ site.releases.router }}/bin/python -I -m hermes_sidecars.router %s --check"
        reload: llm-router.service
      - {dest: /etc/llm-router/bakeoff.json, data: "{{ lookup('ansible.builtin.file', '../../../files/bakeoff.yml') | from_yaml }}"}
      - {dest: /etc/systemd/system/llm-router.socket, template: llm-router.socket.j2}
      - {dest: /etc/systemd/system/llm-router.service, template: llm-router.service.j2}
      - {dest: /etc/systemd/system/brain-rotation.service, template: brain-rotation.service.j2}
      - {dest: /etc/systemd/system/brain-rotation.timer, template: brain-rotation.timer.j2}
    units: [llm-router.socket, llm-router.service, brain-rotation.timer]
    patience: 5 # Starting and reloading have already waited for the model.
    checks:
      - {name: router, probe: router, every: 15, unit: llm-router.service}
      - {name: completion, probe: completion, live: true, cure: revive, model: "{{ site.brain.alias }}"}
      - name: retrieval
        probe: retrieval
        live: true
        model: "{{ site.brain.alias }}"
        when: "{{ site.fieldkit_notes is truthy }}"
