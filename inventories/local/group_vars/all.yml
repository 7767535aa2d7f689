# The site's settings. Edit, then run `hermesctl up`. docs/settings.md lists them all.

# With no models named, the site gets a pair that fits this machine: with no GPU, a small starter.
# brain_models:
#   large: {source: Qwen/Qwen3-32B-GGUF, quant: Q8_0}  # a hub repository, or a path on this machine
#   quick: {url: "http://box:11434/v1", model: NAME}   # a server that exists already

# brain_rotation:  # UTC
#   - {at: "00:00", model: large}
#   - {at: "12:00", model: best}  # the winner of `hermesctl brain bakeoff`, or a name

# brain_timeout: 30m

# hermes_agent_config:  # merged into Hermes's config.yaml
#   agent: {max_turns: 90}

# hermes_agent_mcp_servers:
#   notes: {url: "https://notes.example/mcp", headers: {Authorization: "Bearer ${NOTES_TOKEN}"}}

# hermes_agent_secrets: [NOTES_TOKEN]  # give each its value with `hermesctl secret set NAME`

# hermes_agent_platforms:  # see docs/slack.md
#   slack: {users: [U012ABCDEF], admins: [U034GHIJKL], home: C056MNOPQR}

# backup_copies: ["sftp:me@nas:/backups/hermes"]  # see docs/backups.md

# hermes_agent_jobs:
#   brief: {schedule: "07:30", prompt: Summarize what the wiki gained yesterday.}
