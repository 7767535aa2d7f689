- name: Create the guests
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run the local provider
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python | dirname }}/hermesctl", --site, "{{ playbook_dir }}/site", up, --hosts-only]
      changed_when: true
