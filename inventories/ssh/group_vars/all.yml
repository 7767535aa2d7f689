# Fill in the CHANGE-ME in hosts.yml, then run `hermesctl up`.
host_provider: ssh

# docs/settings.md lists the rest. With no brain_models, the site gets a pair that fits the GPU.
