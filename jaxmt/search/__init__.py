"""Beam search on the device, over any model or ensemble."""
