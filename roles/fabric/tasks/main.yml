- name: Offer NeMo Fabric
  managed:
    when: "{{ site.fabric_enabled }}"
    files:
      - dest: /etc/hermes-homelab/secrets.d/fabric.json
        data:
          dest: /var/lib/hermes-homelab/tokens/fabric.env
          group: root
          paths:
            ROUTER_TOKEN: tokens/router/{{ inventory_hostname }}.fabric
            FIELDKIT_TOKEN: tokens/fieldkit/{{ inventory_hostname }}
        restart: hermes-secrets.service
      - {dest: /etc/hermes-homelab/fabric/runtime.py, src: runtime.py}
      - dest: /etc/hermes-homelab/fabric/fabric.json
        data: "{{ site.agent.fabric.config }}"
        validate: "{{ site.releases.fabric | default }}/bin/python -I {{ fabric_validation | quote }} %s"
      # Fabric writes Hermes's config.yaml. Hermes lays this over it, for what Fabric has no field for.
      - dest: /etc/hermes-homelab/fabric/config.yaml
        data: "{{ hermes_agent_offline_config | combine(site.brain.hermes_config, hermes_agent_lean_config, fabric_own, recursive=true) }}"
      - {dest: /etc/systemd/system/hermes-fabric.service, template: hermes-fabric.service.j2}
  vars:
    fabric_validation: -cimport json, sys; from nemo_fabric import *; Fabric().plan(FabricConfig.from_mapping(json.load(open(sys.argv[1]))))
    fabric_own:
      model: {context_length: "{{ site.brain.context }}", api_mode: chat_completions}
      mcp_servers: "{{ site.agent.fabric.servers }}"
