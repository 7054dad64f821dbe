"""Extractors turn a prepared clip into a sequence of embeddings. They know nothing of storage."""
