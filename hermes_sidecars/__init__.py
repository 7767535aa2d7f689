"""What runs on the hosts, beside Vault, llama.cpp and Hermes."""
