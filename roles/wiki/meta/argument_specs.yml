argument_specs:
  settings:
    short_description: The wiki
    options:
      wiki_ingest_urls:
        type: bool
        default: true
        description: Let the agent have public web pages fetched into its wiki.
