"""Classical models and their fusion with image scores, as scikit-learn estimators."""
