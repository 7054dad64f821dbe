"""Cross-validation: fitting estimators to the cached features, fold by fold."""
