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
      - dest: /etc/hermes-homelab/broker.json
        data:
          listen: 127.0.0.1:{{ site.ports.broker }}
          tokens: /var/lib/hermes-homelab/tokens/broker.json
          router: "{{ site.urls.router }}"
          router_key: /var/lib/hermes-homelab/tokens/broker-router.key
          ingest_urls: "{{ site.wiki_ingest_urls }}"
        restart: hermes-broker.service
      - {dest: /etc/systemd/system/hermes-broker.service, template: hermes-broker.service.j2}
    units: [hermes-broker.service]
    checks:
      - name: broker
        probe: tools
        unit: hermes-broker.service
        url: "{{ site.urls.broker }}"
        token: tokens/broker/{{ inventory_hostname }}
