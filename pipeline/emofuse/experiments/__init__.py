"""Comparing settings: ablations, and the results of other revisions."""
