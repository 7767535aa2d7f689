argument_specs:
  main:
    short_description: The models behind the alias ai-default
    options:
      brain_models:
        type: dict
        default: {}
        description: The models, by name. With none, the site gets a starter that runs on any CPU.
      brain_timeout:
        type: str
        default: 30m
        description: How long a model may stay silent before the agent gives up on it.
  brain_models:
    short_description: Each model in brain_models
    options:
      source:
        type: str
        required: true
        description: >-
          A hub repository (ORG/REPO) of GGUF files or safetensors, or the path of a GGUF or of a folder of either.
      quant:
        type: str
        description: The GGUF to choose, or what to convert safetensors to. Q8_0 unless there is only one GGUF.
      revision:
        type: str
        description: A repository's commit, tag or branch. Unless set, its newest at the first download.
      context:
        type: int
        description: Tokens of context, at least 64000. 65536 unless set.
