- name: Start the wiki, lint it nightly, and mirror it to fieldkit
  managed:
    files:
      - {dest: /usr/local/bin/hermes-wiki, template: hermes-wiki.j2, mode: "0755"}
      - {dest: /etc/hermes-homelab/wiki/SCHEMA.md, src: SCHEMA.md}
      - {dest: /etc/hermes-homelab/wiki/index.md, src: index.md}
      - {dest: /etc/systemd/system/hermes-wiki.service, template: hermes-wiki.service.j2}
      - {dest: /etc/systemd/system/hermes-wiki-%n.service, template: upkeep.service.j2, each: "{{ wiki_upkeep }}"}
      - {dest: /etc/systemd/system/hermes-wiki-%n.timer, template: upkeep.timer.j2, each: "{{ wiki_upkeep }}"}
    units: "{{ ['hermes-wiki.service'] + wiki_upkeep | map('regex_replace', '(.+)', 'hermes-wiki-\\1.timer') | list }}"
    checks:
      - {name: wiki, probe: wiki, outside: true, jobs: "{{ wiki_upkeep | list }}"}
  vars:
    wiki_upkeep: "{{ wiki_nightly | combine(wiki_mirror if site.urls.fieldkit else {}) }}"
    wiki_nightly:
      nightly: {what: Lint the wiki, at: "03:30 {{ site.agent.config.timezone }}", arguments: ""}
    wiki_mirror:
      mirror:
        what: Mirror the wiki to fieldkit
        at: "*:0/5"
        arguments: "{{ site.urls.fieldkit | regex_replace('/mcp$', '/wiki') }} tokens/fieldkit/{{ inventory_hostname }}"
