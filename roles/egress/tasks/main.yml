- name: Confine each user to its own places
  managed:
    files:
      - {dest: /etc/hermes-homelab/egress/egress.json, data: "{{ site.agent.egress }}"}
      - {dest: /etc/hermes-homelab/egress/rules.nft, template: rules.nft.j2, validate: /usr/sbin/nft -cf %s, reload: hermes-firewall.service}
      - {dest: /etc/hermes-homelab/egress/squid.conf, template: squid.conf.j2, validate: /usr/sbin/squid -k parse -f %s, reload: hermes-proxy.service}
      - {dest: /etc/systemd/system/hermes-firewall.service, template: hermes-firewall.service.j2}
      - {dest: /etc/systemd/system/hermes-proxy.service, template: hermes-proxy.service.j2}
    units: [hermes-firewall.service, hermes-proxy.service]
    checks:
      - {name: firewall, probe: firewall, unit: hermes-firewall.service, drift: true, cure: reload}
      - {name: proxy, probe: proxy, unit: hermes-proxy.service, address: "{{ site.agent.egress.shell.address }}", port: "{{ site.ports.proxy }}"}
