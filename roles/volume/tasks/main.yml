- name: Refuse a user of ours that someone else made
  ansible.builtin.fail:
    msg: This host has a user named hermes already. Use another host, or rename that user.
  when: observed.users.get('hermes', '/var/lib/hermes/') is not match('/var/lib/hermes/')

- name: Add a user for each set of rights
  ansible.builtin.user:
    name: "{{ item.name }}"
    uid: "{{ omit if site.host_provider == 'ssh' else item.uid }}" # Fixed where a volume outlives its host.
    system: true
    comment: hermes-homelab
    home: "{{ item.home | default('/nonexistent') }}"
    shell: "{{ '/bin/bash' if 'home' in item else '/usr/sbin/nologin' }}"
    password: "*"
    create_home: false
  loop:
    - {name: hermes, uid: 2010, home: /var/lib/hermes/gateway}
    - {name: hermes-shell, uid: 2011, home: /var/lib/hermes/workspace}
    - {name: hermes-broker, uid: 2012}
    - {name: hermes-memory, uid: 2013}
    - {name: hermes-fabric, uid: 2014}
    - {name: hermes-codex, uid: 2015}
  when: item.name not in observed.users

- name: Lay out the agent's volume
  managed:
    files:
      - {dest: /var/lib/hermes, directory: true}
      - {dest: /var/lib/hermes/gateway, directory: true, owner: hermes, mode: "0700"}
      # Root's, so that the shell can't open it to the gateway, which would follow its links to a secret.
      - {dest: /var/lib/hermes/workspace, directory: true, group: hermes-shell, mode: "0770"}
      - {dest: /var/lib/hermes/hindsight, directory: true, owner: hermes-memory, mode: "0700"}
      - {dest: /var/lib/hermes/broker, directory: true, owner: hermes-broker, mode: "0700"}
      - {dest: /var/lib/hermes/codex, directory: true, owner: hermes-codex, mode: "0700"}
      - {dest: /var/lib/hermes/private, directory: true, owner: hermes-broker, group: hermes, mode: "0730"}
      # Sticky, so that the shell can't move the broker's raw/ or log.md aside.
      - {dest: /var/lib/hermes/wiki, directory: true, owner: hermes-broker, group: hermes-shell, mode: "1770"}
      - {dest: /var/lib/hermes/wiki/raw, directory: true, owner: hermes-broker}
      - {dest: /etc/hermes-homelab/turns.lock, content: "", group: hermes, mode: "0640"}
      - dest: /etc/hermes-homelab/volume.json
        data:
          postgres: "{{ site.releases.postgres | default(none) }}"
          sessions_mb: "{{ site.hermes_agent_sessions_mb }}"
      - {dest: /etc/systemd/system/hermes-volume.service, template: hermes-volume.service.j2}
