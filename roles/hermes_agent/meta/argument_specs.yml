argument_specs:
  settings:
    short_description: The Hermes Agent and its gateway
    options:
      hermes_agent_version:
        type: str
        description: "A version on PyPI, or a git URL@REVISION. `upgrade` sets it. Default: the one that this release pins."
      hermes_agent_sessions_mb:
        type: int
        default: 2000
        description: Past this size, each day drops the oldest tenth of the ended sessions that a backup has.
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
      hermes_agent_platforms:
        type: dict
        default: {}
        description: >-
          By name: slack, telegram, discord, matrix, mattermost, signal, wecom or api_server.
      hermes_agent_timezone:
        type: str
        description: Of jobs and the nightly lint, like Europe/Oslo. `init` records this machine's, which is also the default.
      hermes_agent_jobs: {type: dict, default: {}, description: "Cron jobs, by name. Those that the agent makes are left alone."}
      hermes_agent_profiles: {type: dict, default: {}, description: "More of Hermes's profiles, by name: the Kanban team."}
      hermes_agent_kanban:
        type: dict
        default: {}
        description: Who does what on the board. Each is a profile, or default for the agent itself.
        options:
          assignee: {type: str, default: default, description: Gets the tasks that name no one.}
          orchestrator: {type: str, default: default, description: Owns a task that has been split.}

  hermes_agent_platforms:
    short_description: Each of hermes_agent_platforms
    options:
      users: {type: list, elements: str, default: [], description: The ids of those who may talk to the agent.}
      admins: {type: list, elements: str, default: [], description: The ids of those who may also operate it.}
      home: {type: str, description: The id of the channel for job results and alerts. The first platform's counts.}
      url: {type: str, description: "Of your server, for matrix, mattermost and signal."}

  hermes_agent_jobs:
    short_description: Each of hermes_agent_jobs
    options:
      schedule: {type: str, required: true, description: 'A time of day, an interval or a cron expression: "07:30", "every 2h", "0 9 * * mon".'}
      prompt: {type: str, required: true, description: What the agent is to do.}
      skills: {type: list, elements: str, default: [], description: Skills to load first.}
      toolsets: {type: list, elements: str, description: "Toolsets and MCP servers. Default: the agent's."}
      deliver: {type: str, default: home, description: "home, PLATFORM:CHANNEL, or local to post nowhere."}

  hermes_agent_profiles:
    short_description: Each of hermes_agent_profiles
    options:
      description: {type: str, default: "", description: What it is good at. Tasks are routed by this.}
      soul: {type: str, description: "Its SOUL.md. Default: Hermes's own."}
      toolsets: {type: list, elements: str, description: "Toolsets and MCP servers. Default: the agent's."}
