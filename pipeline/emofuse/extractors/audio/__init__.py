"""Extractors for audio."""
