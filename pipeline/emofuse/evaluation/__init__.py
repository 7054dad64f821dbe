"""Scores, intervals and paired tests, for the metrics of any task."""
