"""Metrics, score files, diagnostics and the report."""
