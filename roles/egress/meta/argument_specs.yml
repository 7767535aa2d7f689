argument_specs:
  settings:
    short_description: Egress
    options:
      egress_shell:
        type: list
        elements: str
        default: []
        description: >-
          Where the agent's shell, and Fabric, may connect: github.com, .example.org with all under it, nas.lan:8080,
          192.168.1.0/24:22. With no port, 80 and 443. A name is reached through the proxy.
      egress_gateway:
        type: list
        elements: str
        default: []
        description: The same for the gateway and its stdio MCP servers, beyond what is switched on.
      egress_web: {type: bool, default: false, description: "Let the agent read public pages, and put them in its wiki."}
      egress_search: {type: str, description: "Let it search: the URL of your SearXNG, or brave-free or tavily."}
