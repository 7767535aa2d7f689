argument_specs:
  main:
    short_description: The Hermes Agent and its gateway
    options:
      hermes_agent_config:
        type: dict
        default: {}
        description: Merged into Hermes's config.yaml. A key that Hermes doesn't read is refused.
      hermes_agent_mcp_servers:
        type: dict
        default: {}
        description: MCP servers besides fieldkit and the broker, as Hermes's own mcp_servers takes them.
      hermes_agent_secrets:
        type: list
        elements: str
        default: []
        description: Names to bring from Vault into .env. The two settings above may use them as ${NAME}.
      hermes_agent_skills:
        type: list
        elements: str
        default: []
        description: Folders on this machine, each a skill or a folder of skills, to give the agent byte for byte.
      hermes_agent_toolset:
        type: str
        choices: [auto, lean, full]
        default: auto
        description: >-
          lean is the tools of fieldkit and your MCP servers; full adds the broker's and all of Hermes's own.
          auto is lean while any model in use has fewer than 3 billion parameters.
      hermes_agent_unlisted_keys:
        type: list
        elements: str
        default: []
        description: Dotted keys to let through in hermes_agent_config, for a plugin's or a rare one that we don't list.
