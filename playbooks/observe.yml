# Every later task reads these two results: `site`, what is wanted, and `observed`, what is there.
- name: Observe the hosts
  hosts: all
  gather_facts: false
  any_errors_fatal: true
  tags: [always]
  pre_tasks:
    - name: Check the settings
      site_plan:
      register: site

    - name: Look at the host
      observe:
        stored: "{{ site.stored + site.packages | list }}"
        repository: "{{ site.ops.config.backups.folder }}"
      register: observed

    - name: Fetch programs and models
      stock:
        order: "{{ site.order }}"
      delegate_to: localhost
      become: true
      when: observed.lacks | length > 0 and site.host_provider == 'local'

    - name: Send programs and models
      ship:
        order: "{{ site.order }}"
        lacks: "{{ observed.lacks }}"
        packages: "{{ site.packages }}"
      when: observed.lacks | length > 0 and site.host_provider != 'local'
  roles:
    - host
