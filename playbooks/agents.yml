- name: Set up the agent
  hosts: agents
  gather_facts: false
  roles:
    - {role: hermes_agent, tags: [hermes_agent]}
