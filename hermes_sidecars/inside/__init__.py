"""What runs in Hermes's own environment, where it may use Hermes and the standard library, and no other."""
