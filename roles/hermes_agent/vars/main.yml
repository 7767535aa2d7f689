hermes_agent_home: /var/lib/hermes/home
hermes_agent_shell_key: /etc/hermes-homelab/shell-key
hermes_agent_lean: "{{ site.hermes_agent_toolset == 'lean' or (site.hermes_agent_toolset == 'auto' and site.brain.starter) }}"
# A restart waits this long for running turns: each of a turn's 90 steps may take the whole timeout.
hermes_agent_drain: "{{ site.brain.timeout * 90 }}"

hermes_agent_environment:
  HERMES_HOME: "{{ hermes_agent_home }}"
  HERMES_MANAGED: hermes-homelab
  LANG: C.UTF-8
  PATH: /usr/local/bin:/usr/bin:/bin
  SSL_CERT_FILE: /etc/ssl/certs/ca-certificates.crt

hermes_agent_servers:
  fieldkit:
    url: "{{ site.urls.fieldkit }}"
    headers: {Authorization: "Bearer ${FIELDKIT_TOKEN}"}
    tools: {resources: false, prompts: false}
    timeout: "{{ site.brain.timeout }}"

hermes_agent_base_config:
  _config_version: 33
  model:
    provider: custom
    default: "{{ site.brain.alias }}"
    base_url: "{{ site.urls.router }}"
    api_key: ${ROUTER_TOKEN}
    api_mode: chat_completions
    context_length: "{{ site.brain.context }}"
    max_tokens: 8192
  providers:
    custom:
      request_timeout_seconds: "{{ site.brain.timeout }}"
      stale_timeout_seconds: "{{ site.brain.timeout }}"
  agent:
    max_turns: 90
    restart_drain_timeout: "{{ hermes_agent_drain }}"
  terminal:
    backend: ssh
    ssh_host: 127.0.0.1
    ssh_user: hermes-shell
    ssh_key: "{{ hermes_agent_shell_key }}"
    cwd: /var/lib/hermes/workspace
  mcp_servers: "{{ hermes_agent_servers | combine(site.hermes_agent_mcp_servers) }}"
  mcp_discovery_timeout: 30
  gateway:
    respawn_storm: {max_starts: 0} # systemd limits the rate.
  # Each of these downloads something while the agent runs.
  security: {tirith_enabled: false, allow_lazy_installs: false}
  model_catalog: {enabled: false}
  lsp: {enabled: false}
  # Hermes would try to record each of these in this file.
  onboarding:
    seen: {busy_input_prompt: true, tool_progress_prompt: true, openclaw_residue_cleanup: true, profile_build_offered: true}

# Hermes's full prompt is 11,000 tokens, which a CPU reads for minutes and a small model can't follow.
hermes_agent_lean_config:
  platform_toolsets:
    cli: &lean "{{ hermes_agent_base_config.mcp_servers | list }}"
    cron: *lean
  auxiliary:
    title_generation: {enabled: false}

hermes_agent_whole_config: >-
  {{ hermes_agent_base_config
     | combine(hermes_agent_lean_config if hermes_agent_lean else {}, site.hermes_agent_config, recursive=true) }}
