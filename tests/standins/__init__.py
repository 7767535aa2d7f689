"""Stand-ins for what can't run here, and for scripting a model's replies."""
