argument_specs:
  settings:
    short_description: Splunk
    options:
      splunk_url: {type: str, description: "Of its MCP Server app, like https://splunk.lan:8089/services/mcp."}
      splunk_user: {type: str, description: The user that agents search as. It needs mcp_tool_execute.}
      splunk_admin:
        type: str
        default: admin
        description: Who mints that user's tokens, with the secret SPLUNK_ADMIN_PASSWORD. It needs edit_tokens_all and mcp_tool_admin.
      splunk_ca: {type: str, description: "A file with the authority of Splunk's certificate, if it isn't a public one."}
