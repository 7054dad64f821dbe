"""Training on cached features, and scoring."""
