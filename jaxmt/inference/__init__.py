"""Saved models, and translating with them."""
