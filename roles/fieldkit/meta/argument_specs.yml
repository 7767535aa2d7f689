argument_specs:
  settings:
    short_description: The fieldkit tools
    options:
      fieldkit_notes:
        type: str
        description: >-
          A folder of notes on this machine, mounted read-only for ask_second_brain. With it, the site gets an
          embedder and a reranker, unless brain_models has its own.
