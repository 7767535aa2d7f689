argument_specs:
  settings:
    short_description: GitHub, Codex and Context7
    options:
      github_app_id: {type: int, description: "The App that opens pull requests. Its key is the secret GITHUB_APP_KEY."}
      github_repositories: {type: dict, default: {}, description: "By OWNER/NAME: where the agent may open draft pull requests."}
      github_issues: {type: dict, default: {}, description: "By OWNER/NAME: where it may file issues, with the secret GITHUB_PAT."}
      codex_enabled: {type: bool, default: false, description: "Let it ask Codex, with the secret CODEX_AUTH_JSON."}
      codex_daily: {type: int, default: 10, description: The most questions in a UTC day.}
      codex_model: {type: str, description: "Default: Codex's own."}
      context7_enabled: {type: bool, default: false, description: "Give it Context7's MCP server. The secret CONTEXT7_API_KEY is optional."}

  github_repositories:
    short_description: Each of github_repositories
    options:
      paths: {type: list, elements: str, default: [docs], description: The folders and files that it may change.}
      daily: {type: int, default: 3, description: The most pull requests in a UTC day.}

  github_issues:
    short_description: Each of github_issues
    options:
      daily: {type: int, default: 5, description: The most issues in a UTC day.}
      project: {type: int, description: "The number of a project of the repository's owner, which each issue joins."}
      status: {type: str, description: Its status there.}
