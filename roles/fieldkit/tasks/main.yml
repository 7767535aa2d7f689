- name: Add fieldkit's user
  ansible.builtin.user:
    name: fieldkit
    uid: "{{ omit if site.host_provider == 'ssh' else 2002 }}"
    system: true
    comment: hermes-homelab
    home: /var/lib/fieldkit
    create_home: false
    shell: /usr/sbin/nologin
  when: "'fieldkit' not in observed.users"

- name: Serve fieldkit
  managed:
    files:
      - {dest: /var/lib/fieldkit, directory: true, owner: fieldkit, mode: "0750"}
      - {dest: /var/lib/fieldkit/%n, directory: true, owner: fieldkit, mode: "0750", each: "{{ groups.agents }}"}
      - dest: /etc/hermes-homelab/secrets.d/fieldkit.json
        data: {dest: /var/lib/hermes-homelab/tokens/fieldkit.json, group: fieldkit, folder: tokens/fieldkit}
        restart: hermes-secrets.service
      - dest: /etc/hermes-homelab/secrets.d/fieldkit-router.json
        data:
          dest: /var/lib/hermes-homelab/tokens/fieldkit-router.key
          group: fieldkit
          paths: {key: "tokens/router/{{ inventory_hostname }}.fieldkit"}
        restart: hermes-secrets.service
      - {dest: /usr/local/bin/convert_hf_to_gguf.py, template: converter.j2, mode: "0755"}
      - {dest: /etc/systemd/system/fieldkit-mcp.service, template: fieldkit-mcp.service.j2}
    units: [fieldkit-mcp.service]
    checks:
      - name: fieldkit
        probe: tools
        unit: fieldkit-mcp.service
        url: http://{{ site.address }}:{{ site.ports.fieldkit }}/mcp
        token: tokens/fieldkit/health
