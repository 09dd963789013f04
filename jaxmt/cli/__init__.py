"""The `jaxmt` command: thin shells that import their work only when called."""
