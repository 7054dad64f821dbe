"""Using a saved model on new clips."""
