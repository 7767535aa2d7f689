argument_specs:
  settings:
    short_description: NeMo Fabric
    options:
      fabric_enabled: {type: bool, default: false, description: "Install Fabric and its Hermes adapter, for `ask --fabric`."}
      fabric_instructions: {type: str, description: "System instructions. Default: agent.system_prompt of hermes_agent_config."}
      fabric_temperature: {type: float, description: "Held to the model's own range. Default: the model's."}
      fabric_toolsets: {type: list, elements: str, description: "Toolsets and MCP servers. Default: by hermes_agent_toolset."}
      fabric_blocked_toolsets:
        type: list
        elements: str
        default: []
        description: Taken away, as are the agent's disabled_toolsets. Blocking terminal blocks code_execution too.
      fabric_environment: {type: dict, default: {}, description: Variables for the runtime. No secrets.}
      fabric_telemetry: {type: bool, default: true, description: Have Relay write ATOF and ATIF files.}
      fabric_harness:
        type: dict
        default: {}
        description: The Hermes adapter's settings.
        options:
          max_tokens: {type: int, description: "Of each reply. Default, and at most: the brain's."}
          reasoning_effort: {type: str, choices: [none, minimal, low, medium, high, xhigh], default: medium, description: If the model reasons.}
          terminal_timeout: {type: int, default: 180, description: Seconds for one command.}
          save_trajectories: {type: bool, default: false, description: Keep Hermes's own trajectories too.}
