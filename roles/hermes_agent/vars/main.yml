hermes_agent_home: /var/lib/hermes/home
hermes_agent_skills_folder: /etc/hermes-homelab/skills
hermes_agent_homes: "{{ [hermes_agent_home] | product(site.agent.homes) | map('join') | list }}"
hermes_agent_its_folders: "{{ hermes_agent_homes | product(['/cron', '/sessions', '/logs', '/memories']) | map('join') | list }}"
# Hermes runs what it finds in most of these.
hermes_agent_our_folders: "{{ hermes_agent_homes | product(['/hindsight', '/plugins', '/profiles', '/scripts', '/hooks', '/bin']) | map('join') | list }}"

hermes_agent_environment: "{{ hermes_agent_base_environment | combine(site.brain.hermes_environment, site.agent.environment) }}"
hermes_agent_base_environment:
  HERMES_HOME: "{{ hermes_agent_home }}"
  HERMES_MANAGED: hermes-homelab
  # Else a reply could attach any file that the gateway can read.
  HERMES_MEDIA_DELIVERY_STRICT: "1"
  HERMES_MEDIA_TRUST_RECENT_FILES: "0"
  # Hermes runs git by itself, and the shell can put a repository, with its hooks, among the skills.
  GIT_DIR: /nonexistent
  LANG: C.UTF-8
  PATH: /usr/local/bin:/usr/bin:/bin
  SSL_CERT_FILE: /etc/ssl/certs/ca-certificates.crt
  HERMES_SKIP_SSL_GUARD: "1" # It would load every certificate twice more for each turn, to see that it can.

hermes_agent_base_config:
  _config_version: 33
  model:
    provider: custom
    default: "{{ site.brain.alias }}"
    base_url: "{{ site.urls.router }}"
    api_key: ${ROUTER_TOKEN}
    api_mode: chat_completions
    context_length: "{{ site.brain.context }}"
    max_tokens: "{{ site.brain.max_tokens }}"
  agent:
    max_turns: 90
  terminal:
    backend: ssh
    ssh_host: 127.0.0.1
    ssh_user: hermes-shell
    ssh_port: "{{ site.ports.shell }}"
    # No cwd: told of the shell's home, Hermes would look there itself, and read whatever the shell had linked to.
  mcp_discovery_timeout: 30
  skills:
    external_dirs: ["{{ hermes_agent_skills_folder }}"]
  gateway:
    strict: true
    trust_recent_files: false
    respawn_storm: {max_starts: 0} # systemd limits the rate.
  memory:
    provider: "{{ 'hindsight' if site.memory_hindsight else '' }}"
  mcp_servers: "{{ hermes_agent_context7 if hermes_agent_context7_key.stdout | default == 'true' else {} }}"
  # Hermes would try to record each of these in this file.
  onboarding:
    seen: {busy_input_prompt: true, tool_progress_prompt: true, openclaw_residue_cleanup: true, profile_build_offered: true}

hermes_agent_context7:
  context7:
    headers:
      Authorization: Bearer ${CONTEXT7_API_KEY}

# The site may add to these lists, and can't take from them.
hermes_agent_locks:
  plugins:
    enabled: "{{ ['guard', 'operations'] + ['recall'] * site.memory_hindsight }}"
  agent:
    # These run programs, or read or write files, as the gateway's user.
    disabled_toolsets: [browser, computer_use, image_gen, tts, video, video_gen]

# Each of these downloads something while the agent runs.
hermes_agent_offline_config:
  security: {tirith_enabled: false, allow_lazy_installs: false}
  model_catalog: {enabled: false}
  lsp: {enabled: false}

hermes_agent_hindsight:
  mode: local_external # Its default is a cloud service.
  api_url: "{{ site.urls.memory }}"
  bank_id: hermes
  timeout: "{{ site.brain.timeouts.client }}"
  memory_mode: "{{ 'context' if site.agent.lean else 'hybrid' }}"
  auto_recall: false # The recall plugin does, and stores too.
  recall_types: [observation, world, experience]
  recall_max_tokens: "{{ 256 if site.agent.lean else 2048 }}"

# Hermes's full prompt is 11,000 tokens, which a CPU reads for minutes and a small model can't follow.
hermes_agent_lean_config: "{{ hermes_agent_less if site.agent.lean else {} }}"
hermes_agent_less:
  auxiliary:
    title_generation: {enabled: false}
  agent: {task_completion_guidance: false, parallel_tool_call_guidance: false, environment_probe: false}
  platform_hints: "{{ dict((['fabric'] + site.agent.config.platform_toolsets | list) | product([hermes_agent_examples])) }}"

# Without examples, the starter tends to quote its arguments, and llama.cpp then passes on none.
hermes_agent_examples:
  replace: |-
    Reply in plain text.

    In a tool call, "arguments" is a JSON object, never a string:
    <tool_call>
    {"name": "get_weather", "arguments": {"city": "Oslo"}}
    </tool_call>
    <tool_call>
    {"name": "read_file", "arguments": {"path": "/tmp/notes.txt"}}
    </tool_call>

hermes_agent_whole_config: >-
  {{ hermes_agent_base_config
     | combine(hermes_agent_offline_config, site.brain.hermes_config, site.agent.config, hermes_agent_lean_config, recursive=true)
     | combine(site.hermes_agent_config, recursive=true)
     | combine(hermes_agent_locks, recursive=true, list_merge='append_rp') }}
