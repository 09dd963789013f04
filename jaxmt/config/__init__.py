"""Settings: their types, the presets, and loading them from a file."""
