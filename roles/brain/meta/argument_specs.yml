argument_specs:
  settings:
    short_description: The models behind the alias ai-default
    options:
      brain_models:
        type: dict
        default: {}
        description: The models, by name. With none, the site gets a pair that fits its GPU, or a starter for its CPU.
      brain_rotation:
        type: list
        elements: dict
        description: >-
          Which model has the alias from when. Unless set, the first model has it all day,
          or the default pair changes at 00:00 and 12:00.
        options:
          at:
            type: str
            required: true
            description: A time of day in UTC, like "09:30".
          model:
            type: str
            required: true
            description: A name from brain_models, or best for the bake-off's winner.
      brain_timeout:
        type: str
        default: 30m
        description: How long a model may stay silent before the agent gives up on it. Every other timer follows from it.
      brain_timeout_overrides:
        type: dict
        default: {}
        description: The outer links of the timeout chain. Each must be longer than the one inside it.
        options:
          router:
            type: str
            description: How long the router lets a model stay silent.
          serving:
            type: str
            description: llama.cpp's own limit.
      brain_swap:
        type: str
        choices: [auto, always]
        default: auto
        description: >-
          auto loads the next model beside the last if memory allows.
          always unloads first, for a server whose memory we can't see.
      brain_build:
        type: str
        choices: [packaged, tuned]
        default: packaged
        description: tuned compiles llama.cpp for this machine, which takes minutes once. An Arm GPU always gets that.
      brain_model_folders:
        type: list
        elements: str
        default: []
        description: >-
          Folders of models on this machine, mounted read-only under /srv/models on the GPU host.
          A source inside one is served in place instead of being copied.
  brain_models:
    short_description: Each model in brain_models
    options:
      source:
        type: str
        description: >-
          A hub repository (ORG/REPO) of GGUF files or safetensors, or the path of a GGUF or of a folder of either.
      quant:
        type: str
        description: The GGUF to choose, or what to convert safetensors to. Q8_0 unless there is only one GGUF.
      revision:
        type: str
        description: A repository's commit, tag or branch. Unless set, its newest at the first download.
      host:
        type: str
        description: Which of gpu_hosts serves it. The first, unless set.
      slots:
        type: int
        default: 1
        description: How many requests it serves at once. Each slot takes the memory of a whole context.
      url:
        type: str
        description: In place of source, an OpenAI-compatible server that exists already. localhost is this machine.
      model:
        type: str
        description: With url, the name that the server knows the model by.
      api_key:
        type: str
        description: With url, the name of the secret that holds the server's API key.
      kind:
        type: str
        choices: [chat, expert, embedding, reranker]
        default: chat
        description: >-
          Only chat models rotate. An expert is loaded when the agent asks for it, and needs no tool calls or long
          context. The other two stay loaded, and answer /v1/embeddings and /v1/rerank.
      expertise:
        type: str
        description: What it is good at, in a few words, by which the agent chooses whom to ask.
      context:
        type: int
        description: Tokens of context. A chat model needs 64000, and unless set gets 65536, or 64000 with a url.
      starter:
        type: bool
        description: >-
          Whether it is too small for Hermes's full toolset.
          Unless set, a source with fewer than 3 billion parameters is, and a url is not.
      thinking:
        type: bool
        default: true
        description: Whether it thinks before it answers, if it can. A client can't change this.
      max_tokens:
        type: int
        default: 16384
        description: The most tokens that one answer may have, thinking included.
      sampling:
        type: dict
        default: {}
        description: "Bounds by parameter: a number fixes it, and {min, default, max} holds a client's own value."
