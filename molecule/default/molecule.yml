# One site, made by the local provider, for every test that needs a guest.
ansible:
  env:
    ANSIBLE_CONFIG: ${MOLECULE_PROJECT_DIRECTORY}/ansible.cfg
  executor:
    args:
      ansible_playbook:
        - --inventory=${MOLECULE_SCENARIO_DIRECTORY}/site
  playbooks:
    converge: ../../site.yml

prerun: false

verifier:
  name: testinfra
  options:
    ssh-config: ${MOLECULE_SCENARIO_DIRECTORY}/site/.state/ssh_config
    connection: ssh
    durations: "10"

scenario:
  test_sequence:
    - destroy
    - create
    - converge
    - idempotence
    - verify tests/converged
    - side_effect
    - verify tests/disturbed
    - destroy
