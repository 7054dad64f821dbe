"""Extractors for video."""
