- name: Add Vault's user
  ansible.builtin.user:
    name: vault
    uid: "{{ omit if site.host_provider == 'ssh' else 2000 }}"
    system: true
    comment: hermes-homelab
    home: /var/lib/vault
    create_home: false
    shell: /usr/sbin/nologin
  when: "'vault' not in observed.users"

- name: Run Vault, initialized and unsealed
  managed:
    files:
      - {dest: /var/lib/vault, directory: true}
      - {dest: /var/lib/vault/keys, directory: true, mode: "0700"}
      - {dest: /var/lib/vault/raft, directory: true, mode: "0700", owner: vault}
      - dest: /etc/vault/server.json
        restart: vault.service
        data:
          api_addr: "{{ site.urls.vault }}"
          cluster_addr: https://127.0.0.1:8201
          disable_mlock: true # Raft maps its whole file, and a container may not lock memory.
          storage:
            raft: {path: /var/lib/vault/raft, node_id: vault, performance_multiplier: 1}
          listener:
            tcp:
              address: "{{ site.address }}:{{ site.ports.vault }}"
              cluster_address: 127.0.0.1:8201
              tls_cert_file: /var/lib/vault/tls/cert.pem
              tls_key_file: /var/lib/vault/tls/key.pem
      - dest: /etc/vault/access.json
        reload: vault.service
        data: "{{ site.access | combine({'url': site.urls.vault, 'address': site.address}) }}"
      - {dest: /usr/local/bin/vault, template: vault.j2, mode: "0755"}
      - {dest: /etc/systemd/system/vault.service, template: vault.service.j2}
    units: [vault.service]
    checks:
      - {name: vault, probe: vault, unit: vault.service, cure: reload}
