"""The token for Splunk's MCP Server app. These are paths in Vault."""

TOKEN = "shared/splunk/SPLUNK_MCP_TOKEN"
PASSWORD = "ops/SPLUNK_ADMIN_PASSWORD"
RECORD = "ops/splunk/record"
