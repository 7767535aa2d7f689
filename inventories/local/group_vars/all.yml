# The site's settings. Edit, then run `hermesctl up`. docs/settings.md lists them all.

# With no models named, the agent gets a small starter brain that runs on any CPU.
# brain_models:
#   large: {source: Qwen/Qwen3-32B-GGUF, quant: Q8_0}  # a hub repository, or a path on this machine

# brain_timeout: 30m

# hermes_agent_config:  # merged into Hermes's config.yaml
#   agent: {max_turns: 90}

# hermes_agent_mcp_servers:
#   notes: {url: "https://notes.example/mcp", headers: {Authorization: "Bearer ${NOTES_TOKEN}"}}

# hermes_agent_secrets: [NOTES_TOKEN]  # give each its value with `hermesctl secret set NAME`
