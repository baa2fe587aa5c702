"""Joins scans, networks and the sidecar into studies, trained bundles and reports."""
