"""Reading, normalising and tokenising text."""
