"""Healthy means it worked: each check makes the real request."""
