- name: Ask whether Context7 has a key
  ansible.builtin.command: hermes-host holds {{ site.agent.env_paths.CONTEXT7_API_KEY }}
  register: hermes_agent_context7_key
  changed_when: false
  check_mode: false
  when: site.context7_enabled

- name: Record which Hermes may open the home
  ansible.builtin.command:
    cmd: hermes-host release {{ 'foresee' if ansible_check_mode else 'prepare' }}
    stdin: "{{ site.hermes | to_json }}"
  register: hermes_agent_release
  changed_when: true
  check_mode: false
  when:
    - observed.hermes.python | default != site.hermes.python or not observed.hermes.proved
    - not ansible_check_mode or observed.hermes is truthy

- name: Run the gateway
  managed:
    files:
      # Hermes replaces files by renaming. In root's sticky folder it can't do that to root's.
      - {dest: "%n", directory: true, group: hermes, mode: "1770", each: "{{ hermes_agent_homes }}"}
      - {dest: "%n", directory: true, owner: hermes, mode: "0700", each: "{{ hermes_agent_its_folders }}"}
      - {dest: "%n", directory: true, each: "{{ hermes_agent_our_folders }}"}
      - dest: /etc/hermes-homelab/secrets.d/hermes.json
        data:
          dest: "{{ hermes_agent_home }}/.env"
          group: hermes
          paths: "{{ site.agent.env_paths }}"
        restart: hermes-secrets.service
      - {dest: "{{ hermes_agent_home }}/.env", group: hermes, mode: "0640"}
      - dest: "{{ hermes_agent_home }}%n/config.yaml"
        data: "{{ hermes_agent_whole_config }}"
        each: "{{ site.agent.homes }}"
        group: hermes
        mode: "0640"
        restart: hermes-gateway.service
      - {dest: "{{ hermes_agent_home }}/profiles/%n/profile.yaml", data: {}, each: "{{ site.agent.descriptions }}"}
      - {dest: "{{ hermes_agent_home }}/profiles/%n/SOUL.md", template: SOUL.md.j2, each: "{{ site.agent.souls }}"}
      - {dest: "%n/hindsight/config.json", data: "{{ hermes_agent_hindsight }}", each: "{{ hermes_agent_homes }}"}
      - {dest: "%n/plugins/guard/plugin.yaml", data: {name: guard}, each: "{{ hermes_agent_homes }}"}
      - {dest: "%n/plugins/guard/__init__.py", src: guard.py, each: "{{ hermes_agent_homes }}", restart: hermes-gateway.service}
      # With no kind, Hermes would take it for a memory provider, and not load it.
      - {dest: "%n/plugins/recall/plugin.yaml", data: {name: recall, kind: standalone}, each: "{{ hermes_agent_homes }}"}
      - {dest: "%n/plugins/recall/__init__.py", src: recall.py, each: "{{ hermes_agent_homes }}", restart: hermes-gateway.service}
      - {dest: "{{ hermes_agent_home }}/plugins/operations/plugin.yaml", data: {name: operations}}
      - {dest: "{{ hermes_agent_home }}/plugins/operations/__init__.py", src: operations.py, restart: hermes-gateway.service}
      - {dest: /etc/hermes-homelab/jobs.json, data: "{{ site.agent.jobs }}", restart: hermes-jobs.service}
      - dest: /etc/hermes-homelab/hermes.json
        data: {release: "{{ site.hermes.name }}", environment: "{{ hermes_agent_environment }}"}
        restart: hermes-gateway.service
      - {dest: "{{ hermes_agent_skills_folder }}/%n", copy: true, each: "{{ site.skills }}", restart: hermes-gateway.service}
      - {dest: "{{ hermes_agent_skills_folder }}/.names", data: "{{ site.skills | list }}", restart: hermes-gateway.service}
      - {dest: /usr/local/bin/hermes, template: hermes.j2, mode: "0755", restart: hermes-gateway.service}
      - {dest: /etc/systemd/system/hermes-gateway.service, template: hermes-gateway.service.j2}
      - {dest: /etc/systemd/system/hermes-jobs.service, template: hermes-jobs.service.j2}
      - {dest: /etc/systemd/system/hermes-tidy.service, template: hermes-tidy.service.j2}
      - {dest: /etc/systemd/system/hermes-tidy.timer, template: hermes-tidy.timer.j2}
    units: [hermes-gateway.service, hermes-jobs.service, hermes-tidy.timer]
    rolling: true
    checks:
      - "{{ site.agent.platform_checks }}"
      - {name: jobs, probe: jobs, unit: hermes-jobs.service, drift: true, cure: start}
      - {name: gateway, probe: gateway, unit: hermes-gateway.service, cure: restart_gateway}
      - {name: storage, probe: storage, outside: true, every: 3600}
      - name: splunk
        probe: splunk
        every: 300
        outside: true
        url: "{{ site.splunk_url }}"
        ca: "{{ site.splunk.config.ca | default }}"
        token: "{{ site.agent.env_paths.SPLUNK_MCP_TOKEN | default }}"
        when: "{{ site.splunk is truthy }}"
      - name: brain
        probe: models
        url: "{{ site.urls.router }}"
        model: "{{ site.brain.alias }}"
        token: tokens/router/{{ inventory_hostname }}
      - name: timeouts
        probe: timeouts
        every: 30
        url: "{{ site.urls.router | regex_replace('/v1$') }}"
        token: tokens/router/{{ inventory_hostname }}
      - name: tools
        probe: tools
        url: "{{ site.urls.fieldkit }}"
        token: tokens/fieldkit/{{ inventory_hostname }}
        when: "{{ site.urls.fieldkit is not none }}"

- name: Probe the new Hermes, switch to it, and roll back if it fails
  ansible.builtin.command:
    cmd: hermes-host release upgrade
    stdin: "{{ site.hermes | to_json }}"
  changed_when: true
  throttle: 1
  when: (hermes_agent_release.stdout | default('{}') | from_json).get('due', false)
