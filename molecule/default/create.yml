- name: Create the guests
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Run the local provider
      ansible.builtin.command:
        argv: ["{{ ansible_playbook_python | dirname }}/hermesctl", --site, "{{ playbook_dir }}/site", up, --hosts-only]
      changed_when: true

    - name: Keep the GPU host's programs to one core, before any has started
      ansible.builtin.command:
        argv:
          - "{{ ansible_playbook_python }}"
          - -c
          - from tests.sites import *; Operator("molecule/default/site").on("gpu", USE_ONE_CORE)
        chdir: "{{ playbook_dir }}/../.."
      changed_when: true
