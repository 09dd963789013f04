"""Models on disk: their folders, checkpoints and importers."""
