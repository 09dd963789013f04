"""From a config to cached stages, and from those to results."""
