"""Scores with their uncertainty, as tables, plots and one page."""
