- name: Run Hindsight and its database
  managed:
    when: "{{ site.memory_hindsight }}"
    files:
      - dest: /etc/hermes-homelab/secrets.d/memory.json
        data:
          dest: /var/lib/hermes-homelab/tokens/memory.env
          group: root
          paths:
            HINDSIGHT_API_TENANT_API_KEY: tokens/memory/{{ inventory_hostname }}
            HINDSIGHT_API_LLM_API_KEY: tokens/router/{{ inventory_hostname }}.memory
          restart: hindsight.service
        restart: hermes-secrets.service
      - {dest: /etc/systemd/system/hindsight-db.service, template: hindsight-db.service.j2}
      - {dest: /etc/systemd/system/hindsight.service, template: hindsight.service.j2}
    units: [hindsight-db.service, hindsight.service]
    patience: 300 # The first start makes the database.
    checks:
      - {name: memory, probe: recall, every: 30, unit: hindsight.service, url: "{{ memory_bank }}", token: "tokens/memory/{{ inventory_hostname }}"}
      - {name: retention, probe: retention, every: 60, outside: true, url: "{{ memory_bank }}", token: "tokens/memory/{{ inventory_hostname }}"}
