"""Measurements and set-up for maintainers. Not installed."""
