"""The one trainer, and the starting points of fused models."""
