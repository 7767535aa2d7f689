- name: Trust Splunk, and keep its token alive
  managed:
    when: "{{ site.splunk is truthy }}"
    files:
      - {dest: /etc/hermes-homelab/splunk-ca.pem, content: "{{ site.splunk.certificate | default }}", when: "{{ site.splunk_ca is truthy }}"}
      - {dest: /etc/hermes-homelab/splunk.json, data: "{{ site.splunk.config | default }}", when: "{{ site.is_ops }}"}
      - {dest: /etc/systemd/system/hermes-splunk.service, template: hermes-splunk.service.j2, when: "{{ site.is_ops }}"}
      - {dest: /etc/systemd/system/hermes-splunk.timer, template: hermes-splunk.timer.j2, when: "{{ site.is_ops }}"}
    units: "{{ ['hermes-splunk.timer'] * site.is_ops }}"
    checks:
      - {name: splunk-token, probe: splunk_token, outside: true, every: 300, when: "{{ site.is_ops }}"}
  when: site.splunk is truthy or 'splunk' in observed.ledgers
