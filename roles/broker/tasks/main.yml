- name: Add the broker's user
  ansible.builtin.user:
    name: hermes-broker
    uid: "{{ omit if site.host_provider == 'ssh' else 2012 }}"
    system: true
    comment: hermes-homelab
    home: /nonexistent
    create_home: false
    shell: /usr/sbin/nologin
  when: "'hermes-broker' not in observed.users"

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
      - {dest: /etc/systemd/system/hermes-broker.service, template: hermes-broker.service.j2}
    units: [hermes-broker.service]
    checks:
      - name: broker
        probe: tools
        unit: hermes-broker.service
        url: "{{ site.urls.broker }}"
        token: tokens/broker/{{ inventory_hostname }}
