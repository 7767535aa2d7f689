memory_bank: "{{ site.urls.memory }}/v1/default/banks/hermes"

# Each becomes HINDSIGHT_API_NAME.
memory_settings:
  HOST: 127.0.0.1
  PORT: "{{ site.ports.memory }}"
  TENANT_EXTENSION: hindsight_api.extensions.builtin.tenant:ApiKeyTenantExtension
  MCP_ENABLED: "false"
  LOG_LEVEL: warning
  DATABASE_URL: postgresql://hermes-memory@/postgres
  DB_POOL_MIN_SIZE: 1
  DB_POOL_MAX_SIZE: 20
  WORKER_ID: hermes # Under the same name, it takes up the work that a crash left.
  WORKER_MAX_RETRIES: 48 # A turn waits half a day for a brain that is down.
  WORKER_TASK_RETRY_BACKOFF_SECONDS: 900
  EMBEDDINGS_PROVIDER: onnx
  EMBEDDINGS_ONNX_MODEL_PATH: "{{ site.releases['memory-embedder'] }}/onnx/model.onnx"
  EMBEDDINGS_ONNX_TOKENIZER_NAME_OR_PATH: "{{ site.releases['memory-embedder'] }}"
  EMBEDDINGS_ONNX_QUERY_PREFIX: ""
  EMBEDDINGS_ONNX_PASSAGE_PREFIX: ""
  RERANKER_PROVIDER: rrf
  SEMANTIC_MIN_SIMILARITY: 0.2 # The default suits embedders that find all texts more alike than this one does.
  LLM_PROVIDER: openai
  LLM_BASE_URL: "{{ site.urls.router }}"
  LLM_MODEL: "{{ site.brain.alias }}"
  LLM_MAX_CONCURRENT: 1
  LLM_TRACE_ENABLED: "false"
  SKIP_LLM_VERIFICATION: "true" # It must start while the brain is down.
  RETAIN_MAX_COMPLETION_TOKENS: "{{ [site.brain.max_tokens, 4096] | max }}"
  REFLECT_MAX_CONTEXT_TOKENS: "{{ site.brain.context // 2 }}"
  # The router may first keep it waiting for the agent's turns.
  LLM_TIMEOUT: "{{ 2 * site.brain.timeouts.client }}"
  REFLECT_LLM_TIMEOUT: "{{ 2 * site.brain.timeouts.client }}"
  REFLECT_WALL_TIMEOUT: "{{ site.brain.timeouts.drain }}"
  RETAIN_WALL_TIMEOUT: "{{ site.brain.timeouts.drain }}"
  CONSOLIDATION_WALL_TIMEOUT: "{{ site.brain.timeouts.drain }}"
  # A starter brain can't extract facts, and has no time to spare. Its memories are the turns themselves.
  RETAIN_EXTRACTION_MODE: "{{ 'chunks' if site.brain.starter else 'concise' }}"
  RETAIN_CHUNK_SIZE: "{{ 800 if site.brain.starter else 3000 }}"
  ENABLE_OBSERVATIONS: "{{ 'false' if site.brain.starter else 'true' }}"
