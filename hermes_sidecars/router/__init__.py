"""The router: one alias, in front of the models."""
