- name: Set up the agent
  hosts: agents
  gather_facts: false
  roles:
    - {role: volume, tags: [always]}
    - {role: egress, tags: [egress]}
    - {role: shell, tags: [shell]}
    - {role: broker, tags: [broker]}
    - {role: memory, tags: [memory]}
    - {role: operations, tags: [operations]}
    - {role: hermes_agent, tags: [hermes_agent]}
    - {role: wiki, tags: [wiki]}
    - {role: fabric, tags: [fabric]}
