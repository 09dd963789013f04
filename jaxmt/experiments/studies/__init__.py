"""Runs that compare many systems, to reproduce a paper's tables."""
