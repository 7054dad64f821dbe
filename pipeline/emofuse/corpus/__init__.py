"""Corpus layouts, and the one table of clips that they all become."""
