- name: Refuse a user of ours that someone else made
  ansible.builtin.fail:
    msg: This host has a user named hermes already. Use another host, or rename that user.
  when: observed.users.get('hermes', '/var/lib/hermes/') is not match('/var/lib/hermes/')

- name: Add the gateway's user and the shell's
  ansible.builtin.user:
    name: "{{ item.name }}"
    uid: "{{ omit if site.host_provider == 'ssh' else item.uid }}" # Fixed where a volume outlives its host.
    system: true
    comment: hermes-homelab
    home: "{{ item.home }}"
    shell: /bin/bash
    password: "*"
    create_home: false
  loop:
    - {name: hermes, uid: 2010, home: /var/lib/hermes/gateway}
    - {name: hermes-shell, uid: 2011, home: /var/lib/hermes/workspace}
  when: item.name not in observed.users

- name: Make the key from the gateway to its shell
  ansible.builtin.command:
    argv: [ssh-keygen, -q, -t, ed25519, -N, "", -f, "{{ hermes_agent_shell_key }}"]
    creates: "{{ hermes_agent_shell_key }}"
  when: not observed.paths.get(hermes_agent_shell_key)

- name: Run the gateway
  managed:
    files:
      - {dest: /var/lib/hermes, directory: true}
      - {dest: /var/lib/hermes/gateway, directory: true, owner: hermes, mode: "0700"}
      - {dest: /var/lib/hermes/workspace, directory: true, owner: hermes-shell, mode: "0700"}
      # Hermes replaces files by renaming. In root's sticky folder it can't do that to root's.
      - {dest: "{{ hermes_agent_home }}", directory: true, group: hermes, mode: "1770"}
      - {dest: "{{ hermes_agent_home }}/%n", directory: true, owner: hermes, mode: "0700", each: [cron, sessions, logs, memories]}
      - {dest: "{{ hermes_agent_shell_key }}", group: hermes, mode: "0640"}
      - {dest: /etc/ssh/ssh_config.d/hermes.conf, template: ssh_config.j2}
      - {dest: /etc/ssh/sshd_config.d/hermes-shell.conf, template: sshd_config.j2, validate: /usr/sbin/sshd -tf %s, reload: ssh.service}
      - dest: /etc/hermes-homelab/secrets.d/hermes.json
        data:
          dest: "{{ hermes_agent_home }}/.env"
          group: hermes
          paths: "{{ site.env_paths }}"
        restart: hermes-secrets.service
      - {dest: "{{ hermes_agent_home }}/.env", group: hermes, mode: "0640"}
      - dest: "{{ hermes_agent_home }}/config.yaml"
        data: "{{ hermes_agent_whole_config }}"
        group: hermes
        mode: "0640"
        restart: hermes-gateway.service
      - dest: /etc/hermes-homelab/hermes.json
        data: {python: "{{ site.releases.hermes }}/bin/python", environment: "{{ hermes_agent_environment }}"}
        restart: hermes-gateway.service
      - {dest: "{{ hermes_agent_skills_folder }}/%n", copy: true, each: "{{ site.skills }}", restart: hermes-gateway.service}
      - {dest: "{{ hermes_agent_skills_folder }}/.names", data: "{{ site.skills | list }}", restart: hermes-gateway.service}
      - {dest: /usr/local/bin/hermes, template: hermes.j2, mode: "0755"}
      - {dest: /etc/systemd/system/hermes-gateway.service, template: hermes-gateway.service.j2}
    units: [hermes-gateway.service]
    rolling: true
    checks:
      - {name: gateway, probe: gateway, unit: hermes-gateway.service}
      - {name: shell, probe: shell, user: hermes-shell, key: "{{ hermes_agent_shell_key }}"}
      - name: brain
        probe: models
        url: "{{ site.urls.router }}"
        model: "{{ site.brain.alias }}"
        token: tokens/router/{{ inventory_hostname }}
      - name: timeouts
        probe: timeouts
        url: "{{ site.urls.router | regex_replace('/v1$') }}"
        token: tokens/router/{{ inventory_hostname }}
      - name: tools
        probe: tools
        url: "{{ site.urls.fieldkit }}"
        token: tokens/fieldkit/{{ inventory_hostname }}
        when: "{{ site.urls.fieldkit is not none }}"
