- name: Destroy the guests
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run the local provider
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python | dirname }}/hermesctl", --site, "{{ playbook_dir }}/site", destroy, --yes, --data]
        removes: "{{ playbook_dir }}/site/.state"

    - name: Forget the settings that tests wrote
      ansible.builtin.file: {path: "{{ playbook_dir }}/site/group_vars", state: absent}
