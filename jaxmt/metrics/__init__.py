"""Scores of translations, and what may be concluded from them."""
