"""`python architectures.py TOKENIZER OUT`, in the converter's environment: small models with random weights.

The memory that a model takes depends on its shape alone.
"""

import sys
from pathlib import Path

import torch
import transformers as t

tokenizer, out = t.AutoTokenizer.from_pretrained(sys.argv[1]), Path(sys.argv[2])
common = {"vocab_size": len(tokenizer), "hidden_size": 768, "intermediate_size": 2048, "num_hidden_layers": 8}
common |= {"num_attention_heads": 12, "num_key_value_heads": 4, "max_position_embeddings": 131072}
configs = {
    "experts": t.Qwen3MoeConfig(**common, num_experts=8, num_experts_per_tok=2, moe_intermediate_size=256),
    "sliding": t.Cohere2Config(**common, sliding_window=4096, rotary_pct=1.0, eos_token_id=2),
}
for name, config in configs.items():
    t.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(out / name)
    tokenizer.save_pretrained(out / name)
