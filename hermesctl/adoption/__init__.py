"""Take over a hand-installed Hermes. Its home is only ever read."""
