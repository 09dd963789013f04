"""Translating documents: PO, XLIFF, subtitles, Markdown and HTML.

An adapter parses its format into a `Document` of segments, and `translating` does the rest.
"""
