- name: Add llama.cpp's user
  ansible.builtin.user: {name: llama, uid: 2001, home: /nonexistent, create_home: false, shell: /usr/sbin/nologin}
  when: "'llama' not in observed.users"

- name: Serve the models
  managed:
    files:
      - {dest: /etc/systemd/system/llama-%n.service, template: llama.service.j2, each: "{{ site.brain.models }}"}
    units: "{{ site.brain.models | map('regex_replace', '(.+)', 'llama-\\1.service') }}"
