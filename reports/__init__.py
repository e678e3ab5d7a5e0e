"""Scores to metrics, tables and the report."""
