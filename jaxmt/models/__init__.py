"""Pure Flax modules."""
