- name: Set up the agent
  hosts: agents
  gather_facts: false
  roles:
    - {role: broker, tags: [broker]}
    - {role: hermes_agent, tags: [hermes_agent]}
