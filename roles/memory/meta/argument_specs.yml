argument_specs:
  settings:
    short_description: Memory
    options:
      memory_hindsight:
        type: bool
        default: true
        description: Run Hindsight beside the agent, for recall across sessions. Switched off, it keeps its data.
