router_wiring:
  url: "{{ site.urls.router }}"
  agents: "{{ groups.agents }}"
  tokens: /var/lib/hermes-homelab/tokens/router.json
  keys: /var/lib/hermes-homelab/tokens/router-keys.json
  state: /var/lib/llm-router/wishes.json
