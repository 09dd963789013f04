"""fairseq's checkpoints as jaxmt models."""

from jaxmt.store.fairseq.importer import import_fairseq

__all__ = ["import_fairseq"]
