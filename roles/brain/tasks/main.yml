- name: Add llama.cpp's user
  ansible.builtin.user:
    name: llama
    uid: "{{ omit if site.host_provider == 'ssh' else 2001 }}"
    system: true
    comment: hermes-homelab
    home: /nonexistent
    create_home: false
    shell: /usr/sbin/nologin
  when: "'llama' not in observed.users"

# The models' units are neither enabled nor started here. The router owns the choice of what is loaded.
- name: Give each model a unit, and the router a way to start it
  managed:
    files:
      - dest: /etc/hermes-homelab/secrets.d/models.json
        data:
          dest: /var/lib/hermes-homelab/tokens/models.key
          group: llama
          paths: {key: tokens/models/router}
          restart: llama-*.service
        restart: hermes-secrets.service
      - {dest: /usr/local/lib/hermes-homelab/reranker.py, src: reranker.py}
      - {dest: /etc/systemd/system/llama-%n.service, template: llama.service.j2, each: "{{ site.models }}"}
      - {dest: /etc/systemd/system/model-loader.service, template: model-loader.service.j2}
      - {dest: /etc/systemd/system/model-loader.socket, template: model-loader.socket.j2}
    units: [model-loader.socket]
    checks:
      - name: models
        probe: loader
        every: 30
        unit: model-loader.socket
        url: http://{{ site.models_address }}:{{ site.ports.loader }}
        names: "{{ site.models | list }}"
        token: tokens/models/router
